"""Random draws, which are Spark's own for a seed and a partition, and the position of a row."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import (
    PARTITION_INDEX,
    ROW_INDEX,
    ArrowFunction,
    Call,
    Expr,
    Literal,
    call,
)
from rayrdd_dataframe.functions import options, random_streams
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.casts_of_numbers import as_decimal, whole_digits
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.hash_algorithms import Array
from rayrdd_dataframe.functions.random_streams import Generator
from rayrdd_dataframe.functions.registry import apply, function

_DOUBLE, _INT, _LONG, _TEXT = T.DoubleType(), T.IntegerType(), T.LongType(), T.StringType()
_UUID_BYTES = 16


def _values_at(generator: Generator, seeds: Any, partitions: Any, rows: Any, each: int) -> Array:
    """`each` values for every row, from the stream of its partition."""
    parts, places = partitions.to_numpy(), rows.to_numpy()
    cuts = [0, *np.flatnonzero(parts[1:] != parts[:-1]) + 1, len(parts)]
    runs = []
    for start, stop in pairwise(cuts):
        run = places[start:stop]
        first, end = int(run.min()), int(run.max()) + 1
        stream = random_streams.stream(generator, seeds[0].as_py(), int(parts[start]))
        values = stream.between(first * each, end * each).reshape(end - first, each)
        runs.append(values.take(run - first, axis=0))
    return np.concatenate(runs).ravel()


def _numbers(generator: Generator, seeds: Any, partitions: Any, rows: Any) -> Any:
    return pa.array(_values_at(generator, seeds, partitions, rows, 1))


def _byte_strings(generator: Generator, seeds: Any, partitions: Any, rows: Any, sizes: Any) -> Any:
    size = sizes[0].as_py()
    data = pa.py_buffer(_values_at(generator, seeds, partitions, rows, size))
    return pa.Array.from_buffers(pa.binary(size), len(rows), [None, data]).cast(pa.binary())


def _draw(name: str, generator: Generator, seed: Expr | None, size: int | None = None) -> Expr:
    """A double for each row or, with `size`, that many bytes."""
    arguments = [_seed(seed), PARTITION_INDEX, ROW_INDEX]
    compute: Callable[..., Any] = _numbers
    kind: T.DataType = _DOUBLE
    if size is not None:
        compute, kind = _byte_strings, T.BinaryType()
        arguments.append(Literal(size, _INT))
    parameters = tuple(argument.type for argument in arguments)
    needed = ArrowFunction(f"spark_{name}", partial(compute, generator), parameters, kind)
    template = f"{needed.name}({logic.placeholders(len(arguments))})"
    return call(name, template, kind, *arguments, needs=[needed])


def uniform_draws(expression: Expr) -> Iterator[tuple[Expr, int]]:
    """The calls of `rand` in it whose rows have yet to be numbered, each with its seed."""
    for one in expression.walk():
        match one:
            case Call(name="rand", arguments=(Literal(int(seed)), _, row)) if row == ROW_INDEX:
                yield one, seed


def _seed(seed: Expr | None) -> Expr:
    if seed is None:
        return Literal(secrets.randbits(63), _LONG)
    if not options.is_constant(seed):
        raise AnalysisException("A seed must be a constant.", "SEED_EXPRESSION_IS_UNFOLDABLE")
    if seed.type not in (_INT, _LONG, T.NullType()):
        raise mismatch(f"a seed must be an INT or a BIGINT, not {T.sql_name(seed.type)}.")
    return Literal(options.value_of(seed) or 0, _LONG)


def _constant(value: Expr, name: str) -> Expr:
    if not options.is_constant(value):
        raise mismatch(f"`{name}` must be a constant.", "NON_FOLDABLE_INPUT")
    return value


@function("rand", "random", display=lambda seed="": f"rand({seed})")
def _rand(seed: Expr | None = None) -> Expr:
    return _draw("rand", random_streams.UNIFORM, seed)


@function("randn")
def _randn(seed: Expr | None = None) -> Expr:
    return _draw("randn", random_streams.NORMAL, seed)


@function("uniform")
def _uniform(min: Expr, max: Expr, seed: Expr | None = None) -> Expr:
    ends = [_constant(min, "min"), _constant(max, "max")]
    if not all(isinstance(end.type, T.NumericType | T.NullType) for end in ends):
        raise mismatch("the ends of the range must be numbers.")
    low, high = (cast(end, _DOUBLE) for end in ends)
    drawn = apply("+", low, apply("*", apply("-", high, low), _rand(seed)))
    return cast(drawn, _type_of_range([end.type for end in ends]))


def _type_of_range(kinds: list[T.DataType]) -> T.DataType:
    if _DOUBLE in kinds or T.NullType() in kinds:
        return _DOUBLE
    if T.FloatType() in kinds:
        return T.FloatType()
    decimals: list[T.DataType] = [kind for kind in kinds if isinstance(kind, T.DecimalType)]
    return max(decimals or kinds, key=lambda kind: whole_digits(as_decimal(kind)))


@function("randstr")
def _randstr(length: Expr, seed: Expr | None = None) -> Expr:
    size = options.value_of(ensure(_constant(length, "length"), _INT)) or 0
    if size < 0:
        raise mismatch(f"`length` cannot be negative, but is {size}.", "VALUE_OUT_OF_RANGE")
    drawn = _draw("randstr", random_streams.CHARACTERS, seed, size)
    return call("decode", "decode({0})", _TEXT, drawn) if size else Literal("", _TEXT)


@function("uuid", display=lambda seed="": "uuid()")
def _uuid(seed: Expr | None = None) -> Expr:
    drawn = _draw("uuid", random_streams.UUIDS, seed, _UUID_BYTES)
    return call("cast", "{0}::UUID::VARCHAR", _TEXT, drawn)


@function("monotonically_increasing_id")
def _increasing_id() -> Expr:
    template = "(({0}::BIGINT << 33) + {1})"
    return call("monotonically_increasing_id", template, _LONG, PARTITION_INDEX, ROW_INDEX)


@function("spark_partition_id", display=lambda: "SPARK_PARTITION_ID()")
def _partition_id() -> Expr:
    return call("spark_partition_id", "{0}", PARTITION_INDEX.type, PARTITION_INDEX)
