"""Functions of real numbers, random draws, and the position of a row."""

import math
import secrets
from typing import Any

import pyarrow.compute as pc

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import (
    PARTITION_INDEX,
    ROW_INDEX,
    ArrowFunction,
    Expr,
    Literal,
    call,
)
from rayrdd_dataframe.functions import rounding  # noqa: F401
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import Display, function, scalar
from rayrdd_dataframe.logic import coalesce

_DOUBLE, _LONG = T.DoubleType(), T.LongType()


def _shown_as(label: str) -> Display:
    return lambda *arguments: f"{label}({', '.join(arguments)})"


def _unary(name: str, sql: str, label: str | None = None) -> None:
    scalar(name, [_DOUBLE], _DOUBLE, sql, nullable=True, display=_shown_as(label or name.upper()))


def _if_positive(sql: str) -> str:
    """A logarithm is null outside its domain, where DuckDB's is NaN or infinite."""
    return f"CASE WHEN {{0}} > 0 THEN {sql} END"


for _name in ("sqrt", "exp", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"):
    _unary(_name, f"{_name}({{0}})")

# The C library's root of 27 is not quite 3, which one step of Newton's method mends.
_REFINED = "invoke(lambda root: root - (root - {0} / (root * root)) / 3, cbrt({0}))"
_unary("cbrt", f"CASE WHEN {{0}} = 0 OR NOT isfinite({{0}}) THEN {{0}} ELSE {_REFINED} END")

_unary("ln", _if_positive("ln({0})"), "ln")
_unary("log10", _if_positive("log10({0})"))
# These three are worked out as Java does, which decides the last digit.
_unary("log2", _if_positive("ln({0}) / ln(2e0)"))
_unary("degrees", f"({{0}} * {180 / math.pi}e0)")
_unary("radians", f"({{0}} * {math.pi / 180}e0)")

_SIGN = "CASE WHEN {0} = 0 OR isnan({0}) THEN {0} ELSE sign({0})::DOUBLE END"
_unary("signum", _SIGN)
_unary("sign", _SIGN, "sign")

# C has 1 for a power of one that is NaN or infinite, and Java has NaN.
_POWER = "CASE WHEN abs({0}) = 1 AND NOT isfinite({1}) THEN 'nan'::DOUBLE ELSE pow({0}, {1}) END"
scalar("pow", [_DOUBLE, _DOUBLE], _DOUBLE, _POWER)
scalar("power", [_DOUBLE, _DOUBLE], _DOUBLE, _POWER, display=_shown_as("POWER"))
# Spark treats a negative zero as zero here.
_ANGLE = "atan2({0} + 0e0, {1} + 0e0)"
scalar("atan2", [_DOUBLE, _DOUBLE], _DOUBLE, _ANGLE, display=_shown_as("ATAN2"))

function("pi", display=_shown_as("PI"))(lambda: Literal(math.pi, _DOUBLE))
function("e", display=_shown_as("E"))(lambda: Literal(math.e, _DOUBLE))


@function("log", display=lambda *names: f"LOG({', '.join(('E()', *names)[-2:])})")
def _log(first: Expr, second: Expr | None = None) -> Expr:
    base, value = (Literal(math.e, _DOUBLE), first) if second is None else (first, second)
    template = "CASE WHEN {0} > 0 AND {1} > 0 THEN ln({1}) / ln({0}) END"
    operands = ensure(base, _DOUBLE), ensure(value, _DOUBLE)
    return call("log", template, _DOUBLE, *operands, nullable=True)


# DuckDB lacks these three, and spelling them out would lose the digits that they exist to keep.
def exponential_less_one(values: Any) -> Any:
    return pc.expm1(values)


def logarithm_of_one_more(values: Any) -> Any:
    return pc.if_else(pc.less_equal(values, -1.0), None, pc.log1p(values))


def hypotenuse(first: float, second: float) -> float:
    return math.hypot(first, second)


_EXPM1 = ArrowFunction("spark_expm1", exponential_less_one, (_DOUBLE,), _DOUBLE)
_LOG1P = ArrowFunction("spark_log1p", logarithm_of_one_more, (_DOUBLE,), _DOUBLE)


def _in_arrow(name: str, helper: ArrowFunction, value: Expr) -> Expr:
    operand = ensure(value, _DOUBLE)
    return call(name, f"{helper.name}({{0}})", _DOUBLE, operand, nullable=True, needs=[helper])


@function("expm1", display=_shown_as("EXPM1"))
def _expm1(value: Expr) -> Expr:
    return _in_arrow("expm1", _EXPM1, value)


@function("log1p", display=_shown_as("LOG1P"))
def _log1p(value: Expr) -> Expr:
    return _in_arrow("log1p", _LOG1P, value)


@function("hypot", display=_shown_as("HYPOT"))
def _hypot(first: Expr, second: Expr) -> Expr:
    return per_row(hypotenuse, _DOUBLE, ensure(first, _DOUBLE), ensure(second, _DOUBLE))


def _uniform(stream: int) -> str:
    """A double in [0, 1) from the seed, the partition and the row, which are `{0}` to `{2}`.

    Each is mixed in by a hash of its own: DuckDB's hash of several values only combines theirs,
    which would make the draws of neighbouring seeds and partitions depend on each other.
    """
    key = f"hash(xor(hash(xor(hash({{0}}), {stream}::UBIGINT)), {{1}}::UBIGINT))"
    return f"((hash(hash(xor({key}, {{2}}::UBIGINT))) >> 11)::DOUBLE / {2.0**53}::DOUBLE)"


def _draw(name: str, template: str, seed: Expr | None) -> Expr:
    seed = Literal(secrets.randbits(63), _LONG) if seed is None else ensure(seed, _LONG)
    if seed.references:
        raise AnalysisException(
            f"The seed of `{name}` must be a constant.", "SEED_EXPRESSION_IS_UNFOLDABLE"
        )
    seed = coalesce(seed, Literal(0, _LONG)) if seed.nullable else seed
    return call(name, template, _DOUBLE, seed, PARTITION_INDEX, ROW_INDEX)


@function("rand", "random", display=_shown_as("rand"))
def _rand(seed: Expr | None = None) -> Expr:
    return _draw("rand", _uniform(1), seed)


@function("randn")
def _randn(seed: Expr | None = None) -> Expr:
    """By the Box-Muller transform."""
    template = f"(sqrt(-2 * ln(1 - {_uniform(2)})) * cos(2 * pi() * {_uniform(3)}))"
    return _draw("randn", template, seed)


@function("monotonically_increasing_id")
def _increasing_id() -> Expr:
    template = "(({0}::BIGINT << 33) + {1})"
    return call("monotonically_increasing_id", template, _LONG, PARTITION_INDEX, ROW_INDEX)


@function("spark_partition_id", display=_shown_as("SPARK_PARTITION_ID"))
def _partition_id() -> Expr:
    return call("spark_partition_id", "{0}", PARTITION_INDEX.type, PARTITION_INDEX)
