"""What is needed to write an algorithm of one's own."""

from rayrdd.graph.lib.aggregate_messages import AggregateMessages
from rayrdd.graph.lib.pregel import Pregel

__all__ = ["AggregateMessages", "Pregel"]
