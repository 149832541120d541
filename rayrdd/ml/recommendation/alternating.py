"""Alternating least squares, in which each half of an iteration is one stage.

Its task reads a partition's cached ratings and the partners' factors that those need, solves, and
sends each new factor only to the partitions that will need it. Nothing passes through the driver.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rayrdd.core.rdd import RDD
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.engine.lineage import Opener
from rayrdd.ml.blocks import task_count, total
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.recommendation.factors import random_factors, stored_frame
from rayrdd.ml.recommendation.layout import Members, laid_out
from rayrdd.ml.recommendation.parts import Arrays, dealt, delivered, gathered, part_of, zipped
from rayrdd.ml.recommendation.solving import Solver
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd_dataframe.functions.random_streams import LONGS, Stream

_LEAST_TASK_RATINGS, _MOST_TASK_RATINGS = 50_000, 8_000_000
# A lineage holds on to its shuffles, so this bounds memory as well as the work that a loss undoes.
_ITERATIONS_PER_CUT = 10


class _Solved(NamedTuple):
    members: Members
    values: Array


def factorize(
    session: SparkSession,
    ratings: RDD[Arrays],
    solver: Solver,
    iterations: int,
    seed: int,
    blocks: tuple[int, int],
) -> list[DataFrame]:
    """The users' factors and the items', from columns of users, items and ratings."""
    with ExitStack() as cached:

        def cache(rdd: RDD[Any]) -> RDD[Any]:
            cached.callback(rdd.persist(StorageLevel.MEMORY_AND_DISK).unpersist)
            return rdd

        count, slots = total(cache(ratings), _length), ratings.context.defaultParallelism
        parts = task_count(count, _LEAST_TASK_RATINGS, _MOST_TASK_RATINGS, slots)
        sides = [cache(_side(ratings, own, parts, solver.rank)) for own in range(2)]
        seeds = Stream(LONGS, seed % 2**64).between(0, 2).tolist()
        users, items = map(partial(_started, solver.rank), sides, blocks, seeds)
        for done in range(iterations):
            if done and not done % _ITERATIONS_PER_CUT:
                users.localCheckpoint()
                users.count()
            items = _improved(solver, sides[1], users)
            users = _improved(solver, sides[0], cache(items) if done + 1 == iterations else items)
        return [
            stored_frame(session, solved.map(_as_columns), count)
            for solved, count in zip((users, items), blocks)
        ]


def _side(ratings: RDD[Arrays], own: int, parts: int, rank: int) -> RDD[Any]:
    """The ratings by the ids in the column `own`."""
    addressed = ratings.flatMap(partial(_to_members, own, parts))
    return delivered(addressed, parts).mapPartitions(partial(laid_out, parts, rank))


def _started(rank: int, side: RDD[Any], blocks: int, seed: int) -> RDD[_Solved]:
    ids = side.mapPartitions(lambda records: [(one.ids,) for one in islice(records, 1)])
    return zipped(partial(_start, rank), side, random_factors(ids, blocks, rank, seed))


def _improved(solver: Solver, side: RDD[Any], partners: RDD[_Solved]) -> RDD[_Solved]:
    parts = side.getNumPartitions()
    messages = partners.flatMap(partial(_send, parts, solver.alpha is not None))
    return zipped(partial(_improve, solver), side, delivered(messages, parts))


def _length(columns: Arrays) -> int:
    return len(columns[0])


def _to_members(own: int, parts: int, columns: Arrays) -> Iterator[tuple[int, Arrays]]:
    return dealt(part_of(columns[own], parts), columns[own], columns[1 - own], columns[2])


def _start(rank: int, _: int, side: Opener, drawn: Opener) -> Iterator[_Solved]:
    members = next(iter(side()))
    values = np.empty((len(members.ids), rank), np.float32)
    for ids, some in drawn():
        values[np.searchsorted(members.ids, ids)] = some
    yield _Solved(members, values)


def _send(parts: int, is_implicit: bool, solved: _Solved) -> Iterator[tuple[int, Arrays]]:
    """Implicit feedback involves every pair, so everyone also gets these factors' Gram matrix."""
    (_, routes), values = solved
    exact = values.astype(np.float64) if is_implicit else np.zeros((0, 0))
    gram = (exact.T @ exact)[None]
    for part in range(parts):
        yield part, (values[routes.get(part, slice(0))], gram)


def _improve(solver: Solver, _: int, side: Opener, messages: Opener) -> Iterator[_Solved]:
    arrived, grams = gathered(messages())
    factors, gram = np.concatenate([arrived, np.zeros((1, solver.rank))]), grams.sum(axis=0)
    members = next(tiles := iter(side()))
    values = np.empty((len(members.ids), solver.rank), np.float32)
    for tile in tiles:
        values[tile.positions] = solver.solve(tile, factors, gram)
    yield _Solved(members, values)


def _as_columns(solved: _Solved) -> Arrays:
    return solved.members.ids, solved.values
