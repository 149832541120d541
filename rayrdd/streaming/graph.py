"""All the streams and outputs of one `StreamingContext`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rayrdd.core.rdd import RDD
from rayrdd.streaming.inputs import Input
from rayrdd.streaming.nodes import Node, State


class Output(NamedTuple):
    node: Node
    #: Takes the tick and its RDD.
    act: Callable[[int, RDD[Any]], object]
    call_site: str


class Graph:
    def __init__(self) -> None:
        #: Each after its parents.
        self.nodes: list[Node] = []
        self.outputs: list[Output] = []
        #: How many finished batches to keep for `slice`.
        self.remembered = 0

    def used(self) -> list[Node]:
        """The streams that lead to an output. No other is run."""
        wanted = {output.node for output in self.outputs}
        for node in reversed(self.nodes):
            wanted.update(node.parents if node in wanted else ())
        return [node for node in self.nodes if node in wanted]

    def shelved(self) -> dict[str, Input | State]:
        """The used streams that have a shelf in a checkpoint, by the shelf's name."""
        used = self.used()
        inputs = [node for node in used if isinstance(node, Input)]
        states = [node for node in used if isinstance(node, State)]
        return {
            **{f"input-{number}": node for number, node in enumerate(inputs)},
            **{f"state-{number}": node for number, node in enumerate(states)},
        }

    def shape(self) -> dict[str, str]:
        """What another program must have in common with this one to take over its checkpoint."""
        return {
            name: node.kind if isinstance(node, Input) else f"every {node.slide}"
            for name, node in self.shelved().items()
        }
