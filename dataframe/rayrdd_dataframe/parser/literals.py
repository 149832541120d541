"""The values and types of numbers and strings, from their spelling."""

import math
import re
from decimal import Decimal

from rayrdd_dataframe import types
from rayrdd_dataframe.syntax import Constant
from rayrdd_dataframe.types.atomic import MAX_PRECISION

NUMBER = re.compile(r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:E[+-]?[0-9]{1,9})?)(BD|[LSYDF])?", re.I)

_LARGEST_FLOAT = 3.4028234663852886e38
_SIZED_INTEGERS = {"Y": (types.ByteType, 8), "S": (types.ShortType, 16), "L": (types.LongType, 64)}
_ESCAPE = r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)"
_ESCAPES_WITHIN = {quote: re.compile(f"{_ESCAPE}|{quote}{quote}", re.DOTALL) for quote in "'\""}
# The backslash stays before % and _, so that LIKE still sees it.
_ESCAPED = {
    "0": "\0",
    "b": "\b",
    "n": "\n",
    "r": "\r",
    "t": "\t",
    "Z": "\x1a",
    "%": "\\%",
    "_": "\\_",
}


class LiteralError(Exception):
    """A literal has no value. The parser adds where it stands."""

    def __init__(self, reason: str, condition: str = "PARSE_SYNTAX_ERROR") -> None:
        super().__init__(reason)
        self.condition = condition


def number(text: str, negative: bool = False) -> Constant:
    found = NUMBER.fullmatch(text)
    if not found:
        raise LiteralError(f"{text} is not a number")
    digits, suffix = found[1].upper(), (found[2] or "").upper()
    value = Decimal(f"-{digits}" if negative else digits)
    if suffix in _SIZED_INTEGERS:
        kind, bits = _SIZED_INTEGERS[suffix]
        if not digits.isdigit():
            raise LiteralError(f"{text} is not a whole number")
        if not fits(value, bits):
            raise _out_of_range(value, kind())
        return Constant(int(value), kind())
    if suffix == "F":
        if abs(float(value)) > _LARGEST_FLOAT:
            raise _out_of_range(value, types.FloatType())
        return Constant(float(value), types.FloatType())
    if suffix == "D" or (not suffix and "E" in digits):
        if math.isinf(float(value)):
            raise _out_of_range(value, types.DoubleType())
        return Constant(float(value), types.DoubleType())
    if not suffix and digits.isdigit() and fits(value, 64):
        return Constant(int(value), types.IntegerType() if fits(value, 32) else types.LongType())
    return _decimal(value)


def fits(value: Decimal | int, bits: int) -> bool:
    return -(1 << bits - 1) <= value < 1 << bits - 1


def string(source: str) -> str:
    """The value of a quoted string, given with its quotes."""
    if source[0] in "rR":
        return source[2:-1]
    quote = source[0]
    value, escapes = _ESCAPES_WITHIN[quote].subn(
        lambda found: _unescape(found[1]) if found[1] else quote, source[1:-1]
    )
    if not escapes:
        return value
    # Two \u escapes may be the halves of one character; a half on its own becomes "?".
    joined = value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return joined.encode("utf-8", "replace").decode()


def binary(digits: str) -> Constant:
    if not re.fullmatch("[0-9a-fA-F]*", digits):
        raise LiteralError(f"{digits!r} is not hexadecimal", "INVALID_TYPED_LITERAL")
    return Constant(bytes.fromhex("0" * (len(digits) % 2) + digits), types.BinaryType())


def _unescape(escape: str) -> str:
    if len(escape) == 1:
        return _ESCAPED.get(escape, escape)
    code = int(escape[1:], 16) if escape[0] in "uU" else int(escape, 8)
    return chr(code) if code <= 0x10FFFF else "?"


def _decimal(value: Decimal) -> Constant:
    _, digits, exponent = value.as_tuple()
    scale = max(-int(exponent), 0)
    precision = max(len(digits) + max(int(exponent), 0), scale)
    if precision > MAX_PRECISION:
        raise LiteralError(
            f"a decimal holds at most {MAX_PRECISION} digits, not {precision}",
            "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
        )
    plain = Decimal(f"{value if value else value.copy_abs():f}")
    return Constant(plain, types.DecimalType(precision, scale))


def _out_of_range(value: Decimal, kind: types.DataType) -> LiteralError:
    return LiteralError(
        f"{value} does not fit in a {kind.simpleString()}", "INVALID_NUMERIC_LITERAL_RANGE"
    )
