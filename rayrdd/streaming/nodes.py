"""The graph of streams: how each makes the RDD of a batch, and how much of the past it needs."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.engine.tracebacks import call_site, on_behalf_of
from rayrdd.streaming.clock import rounded_up
from rayrdd.streaming.shelves import Saves

#: How many batches may depend each on the last, before the lineage is cut.
_CHAIN = 10


class Node(ABC):
    """A stream that has a batch at every `slide`th tick."""

    def __init__(self, context: SparkContext, parents: Sequence["Node"], slide: int) -> None:
        self.context = context
        self.parents = parents
        self.slide = slide
        self.level: StorageLevel | None = None
        self._call_site = call_site()
        self._held: dict[int, RDD[Any] | None] = {}
        self._persisted: dict[int, RDD[Any]] = {}

    def rdd(self, tick: int) -> RDD[Any] | None:
        if tick < 1 or tick % self.slide:
            return None
        if tick not in self._held:
            with on_behalf_of(self._call_site):
                self._held[tick] = rdd = self._compute(tick)
            if rdd is not None:
                self._persist(tick, rdd)
        return self._held[tick]

    def rdds(self, first: int, last: int) -> list[RDD[Any]]:
        batches = map(self.rdd, range(max(first, 1), last + 1))
        return [rdd for rdd in batches if rdd is not None]

    def will_be_reread(self) -> None:
        self.level = self.level or StorageLevel.MEMORY_AND_DISK

    def anchor(self, tick: int, *, from_scratch: bool) -> int:
        """The oldest of its own batches that those from `tick` on are made of.

        `from_scratch` supposes that all which is held in memory may be lost.
        """
        return tick

    def reach(self, anchor: int) -> int:
        """The oldest batch of its parents that it needs, to go on from `anchor`."""
        return anchor

    def forget_before(self, tick: int) -> None:
        for old in [one for one in self._held if one < tick]:
            del self._held[old]
            if rdd := self._persisted.pop(old, None):
                rdd.unpersist()

    @abstractmethod
    def _compute(self, tick: int) -> RDD[Any] | None: ...

    def _persist(self, tick: int, rdd: RDD[Any]) -> None:
        if self.level and not rdd.is_cached:
            self._persisted[tick] = rdd.persist(self.level)


def oldest_needed(nodes: Sequence[Node], tick: int, *, from_scratch: bool) -> dict[Node, int]:
    """What each must keep for all of them to run from `tick` on. Parents come first in `nodes`."""
    oldest = dict.fromkeys(nodes, tick)
    for node in reversed(nodes):
        oldest[node] = node.anchor(oldest[node], from_scratch=from_scratch)
        for parent in node.parents:
            oldest[parent] = min(oldest[parent], node.reach(oldest[node]))
    return oldest


class Transformed(Node):
    """A function of the tick and of the parents' RDDs."""

    def __init__(self, parents: Sequence[Node], function: Callable[..., Any]) -> None:
        super().__init__(parents[0].context, parents, parents[0].slide)
        self._function = function

    def _compute(self, tick: int) -> RDD[Any] | None:
        inputs = [parent.rdd(tick) for parent in self.parents]
        if not any(inputs):
            return None
        result = self._function(tick, *(rdd or self.context.emptyRDD() for rdd in inputs))
        if not isinstance(result, RDD | None):
            raise TypeError(f"A transform must return an RDD, not a {type(result).__name__}.")
        return result


class Window(Node):
    """The parent's batches of the last `length` ticks."""

    def __init__(self, parent: Node, length: int, slide: int) -> None:
        super().__init__(parent.context, [parent], slide)
        self._length = length
        if length > slide:
            parent.will_be_reread()

    def reach(self, anchor: int) -> int:
        return rounded_up(anchor, self.slide) - self._length + 1

    def _compute(self, tick: int) -> RDD[Any] | None:
        return self._between(tick - self._length, tick)

    def _between(self, after: int, last: int) -> RDD[Any]:
        return self.context.union(self.parents[0].rdds(after + 1, last))


class RunningWindow(Window):
    """`(key, (total, batches))`, kept up by adding what enters and taking away what leaves.

    The parent has each key once in a batch. The count tells when a key has left the window. Now
    and then the totals are made afresh, which cuts the lineage and any drift of floats.
    """

    def __init__(
        self,
        parent: Node,
        length: int,
        slide: int,
        add: Callable[[Any, Any], Any],
        subtract: Callable[[Any, Any], Any],
        partitions: int,
    ) -> None:
        super().__init__(parent, length, slide)
        self.will_be_reread()
        self._slid = functools.partial(_slid, add, subtract)
        self._partitions = partitions
        self._period = max(rounded_up(length, slide), _CHAIN * slide)

    def anchor(self, tick: int, *, from_scratch: bool) -> int:
        tick = rounded_up(tick, self.slide)
        if from_scratch:
            return tick - tick % self._period
        return tick - self.slide if tick - self.slide in self._held else tick

    def _compute(self, tick: int) -> RDD[Any]:
        before = tick - self.slide
        if (previous := self._held.get(before)) and tick % self._period:
            leaving = self._between(before - self._length, tick - self._length)
            entering = self._between(before, tick)
        else:
            previous = leaving = self.context.emptyRDD()
            entering = self._between(tick - self._length, tick)
        grouped = previous.groupWith(leaving, entering).partitionBy(self._partitions)
        return grouped.flatMapValues(self._slid)


class State(Node):
    """Each key's state, from its last one and its new values. Every so often it is saved."""

    saves: Saves

    def __init__(
        self,
        parent: Node,
        update: Callable[[list[Any], Any], Any],
        partitions: int,
        initial: RDD[Any] | None,
    ) -> None:
        super().__init__(parent.context, [parent], parent.slide)
        self.will_be_reread()
        self.initial = initial
        self.ticks_between_saves = _CHAIN * self.slide
        self.keys = 0
        self._updated = functools.partial(_updated, update)
        self._partitions = partitions

    def anchor(self, tick: int, *, from_scratch: bool) -> int:
        known = self.saves.ticks if from_scratch else [*self.saves.ticks, *self._held]
        return max((one for one in known if one <= tick), default=0)

    def reach(self, anchor: int) -> int:
        return anchor + 1

    def _compute(self, tick: int) -> RDD[Any]:
        if tick in self.saves.ticks:
            return self.saves.load(tick, self.context)
        # In order, so that catching up after a restart does not recurse.
        self.rdds(self.anchor(tick, from_scratch=False), tick - 1)
        previous = self.rdd(tick - self.slide) or self.saves.load(0, self.context)
        arrived = self.parents[0].rdd(tick) or self.context.emptyRDD()
        state = previous.cogroup(arrived, self._partitions).flatMapValues(self._updated)
        self._persist(tick, state)
        # All of it is computed now, while the last state is still in the cache.
        self.keys = state.count()
        if tick - self.anchor(tick, from_scratch=True) >= self.ticks_between_saves:
            self.saves.save(tick, state)
        return state


def _updated(update: Callable[[list[Any], Any], Any], sides: Sequence[Iterable[Any]]) -> list[Any]:
    previous, arrived = sides
    state = update(list(arrived), next(iter(previous), None))
    return [] if state is None else [state]


def _slid(
    add: Callable[[Any, Any], Any],
    subtract: Callable[[Any, Any], Any],
    sides: Sequence[Iterable[Any]],
) -> list[tuple[Any, int]]:
    previous, leaving, entering = map(list, sides)
    total, batches = previous[0] if previous else (None, 0)
    staying = batches - len(leaving)
    parts = [functools.reduce(subtract, leaving, total), *entering] if staying > 0 else entering
    return [(functools.reduce(add, parts), staying + len(entering))] if parts else []
