"""Arguments that settle how an aggregate works, and so must be known before any row is read."""

from decimal import Decimal

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Call, Expr, Literal
from rayrdd_dataframe.functions.coercion import ensure, mismatch


def flag(option: Expr, name: str) -> bool:
    return bool(_constant(ensure(option, T.BooleanType), name))


def whole_number(option: Expr, name: str, least: int | None = None) -> int:
    value = int(_constant(ensure(option, T.IntegralType), name))
    if least is not None and value < least:
        raise mismatch(f"`{name}` must be at least {least}, not {value}.", "VALUE_OUT_OF_RANGE")
    return value


def fraction(option: Expr, name: str) -> float:
    value = float(_constant(ensure(option, T.NumericType), name))
    if not 0 <= value <= 1:
        raise mismatch(f"`{name}` must be from 0 to 1, not {value}.", "VALUE_OUT_OF_RANGE")
    return value


def _constant(option: Expr, name: str) -> int | float | Decimal:
    if option.references:
        raise mismatch(f"`{name}` must be a constant.", "NON_FOLDABLE_INPUT")
    match option:
        case Literal(None):
            raise mismatch(f"`{name}` cannot be null.", "UNEXPECTED_NULL")
        case Literal(int() | float() | Decimal() as value):
            return value
        case Call("negative", (operand,)):
            return -_constant(operand, name)
        case Call("cast", (operand,)) if _keeps_digits(operand.type, option.type):
            return _constant(operand, name)
    raise unsupported(f"A computed `{name}`", "Write it as a literal.")


def _keeps_digits(source: T.DataType, target: T.DataType) -> bool:
    """Whether the cast is of the kind that `array(0.5, 0.25, 1)` puts on its elements."""
    if isinstance(source, T.DecimalType) and isinstance(target, T.DecimalType):
        return source.scale <= target.scale
    if isinstance(source, T.IntegralType):
        return isinstance(target, T.NumericType)
    return isinstance(source, T.NumericType) and isinstance(target, T.DoubleType)
