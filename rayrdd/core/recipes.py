"""The kinds of dataset: their partitions, the inputs of each, and the operator that runs."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

from rayrdd.core.lowering.source import sources_of
from rayrdd.core.operators import partitions
from rayrdd.core.operators.pipeline import Layer, run_layers
from rayrdd.engine import blocks
from rayrdd.engine.closure import Closure, shared_values_met
from rayrdd.engine.lineage import Dataset, Fetch, Read, Recipe, Stage
from rayrdd.engine.shuffle import Shuffle
from rayrdd.engine.task import meter
from rayrdd.errors import SparkRuntimeException
from rayrdd_storage.batches import Batch, Batched
from rayrdd_storage.codec import Encoded, to_chunks
from rayrdd_storage.splits import Split


class Collection(Recipe):
    """Slices of a collection of the driver's, copied when this is made."""

    kind = "ParallelCollectionRDD"

    def __init__(self, slices: Iterable[Iterable[Any]]) -> None:
        self.operator = Closure(_read_blocks)
        with shared_values_met() as met:
            # Making vectors here, on one core, would take longer than they save the first job.
            self._slices = [blocks.put(to_chunks(one, keep_lists=True)) for one in slices]
        self.operator.shared |= met

    def count_partitions(self) -> int:
        return len(self._slices)

    def split(self, partition: int) -> object:
        return self._slices[partition]


class Empty(Collection):
    kind = "EmptyRDD"

    def __init__(self) -> None:
        super().__init__(())


class Files(Recipe):
    """What `read` makes of each split. `plan` lists the splits when they are first needed."""

    kind = "FileRDD"

    def __init__(
        self, plan: Callable[[], Sequence[Any]], read: Callable[[Any], Iterable[Batch]]
    ) -> None:
        self.operator = Closure(partial(_read_split, read))
        self.plan = plan
        self.read = read

    @cached_property
    def _splits(self) -> Sequence[Any]:
        return self.plan()

    def count_partitions(self) -> int:
        return len(self._splits)

    def split(self, partition: int) -> object:
        return self._splits[partition]


class Irreplaceable(Recipe):
    """Partitions that exist only as stored blocks. To need the recipe is to have lost one."""

    def __init__(self, kind: str, count: int, message: str) -> None:
        self.kind = kind
        self.operator = Closure(partial(_report_loss, message))
        self._count = count

    def count_partitions(self) -> int:
        return self._count


class Aligned(Recipe):
    """Partition `i` is made from partition `i` of each parent, or its share of each shuffle."""

    def __init__(
        self, kind: str, operator: Callable[..., Any], parents: Sequence[Dataset | Shuffle]
    ) -> None:
        self.kind = kind
        self.operator = Closure(operator)
        self.parents: Sequence[Dataset | Shuffle] = parents

    def count_partitions(self) -> int:
        first = self.parents[0]
        return first.reducers if isinstance(first, Shuffle) else first.num_partitions

    def inputs(self, partition: int) -> Sequence[Read | Fetch]:
        return [
            parent.fetch(partition) if isinstance(parent, Shuffle) else Read(parent, partition)
            for parent in self.parents
        ]


class Pipeline(Aligned):
    def __init__(self, parent: Dataset, layers: Sequence[Layer]) -> None:
        steps = (step for layer in layers for step in layer)
        sources = sources_of(step.function for step in steps if step.kind.is_per_record)
        super().__init__("PythonRDD", partial(run_layers, layers, sources), [parent])
        self.depth = 3 * len(layers) + 2


class Union(Recipe):
    kind = "UnionRDD"

    def __init__(self, parents: Sequence[Dataset]) -> None:
        self.operator = Closure(partitions.concatenate)
        self.parents: Sequence[Dataset] = parents

    def count_partitions(self) -> int:
        self._starts = [0, *accumulate(parent.num_partitions for parent in self.parents)]
        return self._starts[-1]

    def inputs(self, partition: int) -> Sequence[Read]:
        which = bisect_right(self._starts, partition) - 1
        return [Read(self.parents[which], partition - self._starts[which])]


class Coalesced(Recipe):
    kind = "CoalescedRDD"

    def __init__(self, parent: Dataset, at_most: int) -> None:
        self.operator = Closure(partitions.concatenate)
        self.parents: Sequence[Dataset] = [parent]
        self._at_most = at_most

    def count_partitions(self) -> int:
        return min(self._at_most, self.parents[0].num_partitions)

    def inputs(self, partition: int) -> Sequence[Read]:
        parent = self.parents[0]
        run = share(parent.num_partitions, self.count_partitions(), partition)
        return [Read(parent, index) for index in range(run.start, run.stop)]


class Cartesian(Recipe):
    kind = "CartesianRDD"

    def __init__(self, left: Dataset, right: Dataset) -> None:
        self.operator = Closure(partitions.cross)
        self.parents: Sequence[Dataset] = [left, right]

    def count_partitions(self) -> int:
        return self.parents[0].num_partitions * self.parents[1].num_partitions

    def inputs(self, partition: int) -> Sequence[Read]:
        return list(map(Read, self.parents, divmod(partition, self.parents[1].num_partitions)))


class AfterBarrier(Recipe):
    """The output of a barrier stage. It is stored, so that its readers need not run together."""

    kind = "BarrierRDD"

    def __init__(self, map_side: Dataset) -> None:
        self.operator = Closure(partitions.concatenate)
        self.parents: Sequence[Stage] = [Stage(map_side, is_map=True, barrier=True)]

    def count_partitions(self) -> int:
        return self.parents[0].dataset.num_partitions

    def inputs(self, partition: int) -> Sequence[Fetch]:
        return [Fetch(self.parents[0], range(partition, partition + 1), partition)]


def share(total: int, shares: int, index: int) -> slice:
    """One of `shares` nearly equal runs of `total` things."""
    return slice(index * total // shares, (index + 1) * total // shares)


def _read_blocks(stored: Sequence[blocks.Block]) -> Iterable[Any]:
    return Encoded(blocks.views(stored))


def _read_split(read: Callable[[Any], Iterable[Batch]], split: Any) -> Iterable[Any]:
    def batches() -> Iterable[Batch]:
        counts = meter()
        try:
            for records in read(split):
                yield records
                counts.input_rows += len(records)  # Lines know this only once they are read.
        except FileNotFoundError as error:
            raise FileNotFoundError(
                f"The driver listed {error.filename}, but this node has no such file. Either it "
                "has been removed since, or it is on a disk that the cluster's nodes do not share"
            ) from None
        counts.input_bytes += split.stop - split.start if isinstance(split, Split) else 0

    return Batched(batches())


def _report_loss(message: str, partition: int) -> Iterable[Any]:
    raise SparkRuntimeException(f"Partition {partition} is lost. {message}")
