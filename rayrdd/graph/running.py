"""Running a program on RDDs: whole in one task, or with a partition for each shard."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rayrdd.core.operators.steps import Kind
from rayrdd.core.rdd import RDD
from rayrdd.core.recipes import Aligned
from rayrdd.graph import tasks
from rayrdd.graph.keeping import Keeper, Table, cut
from rayrdd.graph.programs.network import Network, Shard, Spread, T, joined

Program = Callable[..., Spread]
"""Takes a `Network` and a spread parcel for each table. Gives an array of each shard's values."""

# A shuffle in every round costs more than several cores gain, until a graph is this large.
_PARTITIONS_PER_SHARD = 4
# The steps that a lost partition may take to rebuild, and whose output is held meanwhile.
_MAX_LINEAGE = 32


def run(
    keeper: Keeper, program: Program, total: int, tables: Sequence[Table], size: int
) -> RDD[Any]:
    """Batches of each vertex's number and value. `size` is the bytes that the program holds."""
    context, sizing = keeper.session.sparkContext, keeper.session.conf.sizing()
    shards, slots = (
        size / (_PARTITIONS_PER_SHARD * sizing.partition_bytes),
        context.defaultParallelism,
    )
    width = sizing.forced or (1 if shards <= 1 else slots * math.ceil(shards / slots))
    if width == 1:
        whole = partial(tasks.run_whole, program, total, [len(one.nulls) for one in tables])
        parents = [one.batches.coalesce(1)._dataset for one in tables]
        return context._rdd(Aligned("GraphRDD", whole, parents))
    network = _Shuffling(keeper, width, total)
    values = program(network, *map(network.scatter, tables))
    return network.each(tasks.as_batches, values).rdd.flatMap(iter)


class _Handle(NamedTuple):
    rdd: RDD[Any]
    #: The number of steps since the lineage was last cut.
    depth: int = 0


class _Shuffling(Network):
    def __init__(self, keeper: Keeper, width: int, total: int) -> None:
        self._keeper = keeper
        self._width = width
        self._total = total
        self._nothing: RDD[Any] = keeper.session.sparkContext.parallelize([], width)

    def scatter(self, table: Table) -> _Handle:
        """The table's rows, in the shards that own the vertices of their first column."""
        post, parcel = (
            Shard(0, self._width, self._total).post,
            partial(tasks.as_parcel, len(table.nulls)),
        )
        inbox = self._exchange(_Handle(table.batches.map(lambda batch: post(*parcel([batch])))))
        return self.each(lambda _, parcels: joined([parcel([]), *parcels]), inbox)

    def each(self, step: Callable[..., Any], *inputs: _Handle) -> _Handle:
        inputs = inputs or (_Handle(self._nothing),)
        operator = partial(tasks.run_step, step, self._width, self._total)
        recipe = Aligned("GraphRDD", operator, [one.rdd._dataset for one in inputs])
        return _Handle(self._nothing._made_by(recipe), 1 + max(one.depth for one in inputs))

    def send(self, step: Callable[..., Iterable[Any]], *inputs: _Handle) -> _Handle:
        return self._exchange(self.each(step, *inputs))

    def keep(self, values: _Handle) -> _Handle:
        self._keeper.persist(values.rdd)
        if values.depth < _MAX_LINEAGE:
            return values
        values.rdd.count()  # A cut that failed would stay pending, and hold on to its ancestors.
        cut(values.rdd)
        return _Handle(values.rdd)

    def gather(self, step: Callable[..., T], *inputs: _Handle) -> list[T]:
        return self.each(step, *inputs).rdd.collect()

    def _exchange(self, outboxes: _Handle) -> _Handle:
        shuffle = outboxes.rdd._shuffle(Kind.OPERATOR, tasks.write_messages, self._width)
        inboxes = outboxes.rdd._made_by(Aligned("ShuffledRDD", tasks.read_messages, [shuffle]))
        return outboxes._replace(rdd=inboxes)
