"""Rewriting a plan into a cheaper one with the same rows. Each pass runs once, top down."""

from collections.abc import Sequence

from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.optimizer.early_aggregation import aggregate_early
from rayrdd_dataframe.optimizer.narrow_decimals import narrow_decimals
from rayrdd_dataframe.optimizer.pruning import Caches, prune
from rayrdd_dataframe.optimizer.pushdown import push_filters
from rayrdd_dataframe.plan import Plan


def optimize(plan: Plan, wanted: Sequence[Attribute], caches: Caches) -> Plan:
    """A plan that gives at least the `wanted` columns."""
    # Caches are found by the identity of the user's plans, so they come before any rewriting.
    plan = prune(plan, frozenset(wanted), caches)
    return narrow_decimals(prune(aggregate_early(push_filters(plan)), frozenset(wanted), {}))
