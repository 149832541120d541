"""How a variant is held: as compact JSON with sorted keys.

JSON's own numbers are bigints. Any other number, a time or a binary is a string that starts with
`MARK` and a `Tag`, so that the kernel's JSON functions pass it on untouched.
"""

import base64
import datetime
import enum
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import json_text
from rayrdd_dataframe.data.documents import malformed
from rayrdd_dataframe.data.java_numbers import java_double
from rayrdd_dataframe.data.json_text import Fraction, Malformed, Repeating
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.marks import UnsupportedAttribute
from rayrdd_dataframe.types.atomic import MAX_PRECISION

#: Unicode sets this code point aside for the inner workings of programs.
MARK = "\ufdd0"
MARKED_TEXT = "the character U+FDD0 in a variant"


class Tag(enum.StrEnum):
    DECIMAL = "n"  # With no exponent, and no zeros at the end of a fraction.
    DOUBLE = "d"
    FLOAT = "f"
    DATE = "D"
    TIMESTAMP = "T"  # The clock in UTC.
    TIMESTAMP_NTZ = "t"
    BINARY = "b"  # In base 64.


TYPE_OF_TAG: dict[Tag, T.DataType] = {
    Tag.DOUBLE: T.DoubleType(),
    Tag.FLOAT: T.FloatType(),
    Tag.DATE: T.DateType(),
    Tag.TIMESTAMP: T.TimestampType(),
    Tag.TIMESTAMP_NTZ: T.TimestampNTZType(),
    Tag.BINARY: T.BinaryType(),
}
_STRICT = json_text.Dialect()
_TAGGED = re.compile(f'"{MARK}(.)([^"]*)"')
_ENCODER = msgspec.json.Encoder(order="sorted")
_TAGGING = msgspec.json.Encoder(order="sorted", enc_hook=lambda fraction: _number(str(fraction)))
#: A whole number that may be beyond a long, an escaped colon, or `MARK`.
DOUBTFUL = rf"(^|[\s:,\[])-?(9\d{{18}}|\d{{20}})|\\u(?i:003a|fdd0)|{MARK}"
load = msgspec.json.Decoder().decode


def dump(tree: Any) -> str:
    """The held text of what `load` gave."""
    return _ENCODER.encode(tree).decode()


def parse(text: str) -> str:
    """The variant that JSON stands for."""
    try:
        return of_document(_STRICT.parse(text))
    except Malformed as fault:
        raise malformed(text, str(fault)) from None


def try_parse(text: str) -> str | None:
    try:
        return of_document(_STRICT.parse(text))
    except Malformed:
        return None


def parse_plain(texts: Sequence[str]) -> list[str] | None:
    """As `parse` of each, where none is `DOUBTFUL`. None if any of them is malformed."""
    try:
        held = _TAGGING.encode_lines(map(_STRICT.quickly, texts)).decode()
    except Malformed:
        return None
    written = "".join(texts)
    # Where a key came twice, a colon has gone.
    return held.split("\n")[:-1] if held.count(":") == written.count(":") else None


def of_document(document: Any) -> str:
    """The variant for what `json_text` parsed."""
    return dump(_held(document))


def _held(value: Any) -> Any:
    if type(value) is str:
        if MARK in value:
            raise unsupported(MARKED_TEXT)
        return value
    if isinstance(value, dict):
        if isinstance(value, Repeating):
            raise Malformed("has one key twice")
        return {_held(key): _held(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_held, value))
    if isinstance(value, Fraction) or (type(value) is int and max(value, ~value) >> 63):
        return _number(str(value))
    return value


def _number(text: str) -> str:
    whole, _, fraction = text.partition(".")
    digits = (whole + fraction).removeprefix("-")
    if not digits.isdigit() or max(len(digits.lstrip("0")), len(fraction)) > MAX_PRECISION:
        return MARK + Tag.DOUBLE + java_double(float(text))
    plain = text.rstrip("0").rstrip(".") if fraction else text
    return MARK + Tag.DECIMAL + ("0" if plain == "-0" else plain)


def to_json(held: str, zone: str) -> str:
    """As Spark shows it, with instants by the clock of `zone`."""

    def shown(found: re.Match[str]) -> str:
        tag, text = found.groups()
        if tag in (Tag.DECIMAL, Tag.DOUBLE, Tag.FLOAT) and text[-1].isdigit():
            return text
        if tag == Tag.TIMESTAMP:
            # It loads Arrow, which a program that only imports the types should not wait for.
            from rayrdd_dataframe.data.localtime import python_zone

            moment = _python_value(tag, text).astimezone(python_zone(zone))
            fraction = f".{moment.microsecond:06}".rstrip("0").rstrip(".")
            clock = moment.isoformat(" ", "seconds")
            text = clock[:19] + fraction + clock[19:25]
        return f'"{text}"'

    return json_text.java_escapes(_TAGGED.sub(shown, held))


def to_python(tree: Any) -> Any:
    """The Python value of what `load` gave."""
    if isinstance(tree, dict):
        return {key: to_python(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return list(map(to_python, tree))
    is_tagged = isinstance(tree, str) and tree.startswith(MARK)
    return _python_value(tree[1], tree[2:]) if is_tagged else tree


def _python_value(tag: str, text: str) -> Any:
    match tag:
        case Tag.DECIMAL:
            return Decimal(text)
        case Tag.DATE:
            return datetime.date.fromisoformat(text)
        case Tag.TIMESTAMP:
            return datetime.datetime.fromisoformat(text).replace(tzinfo=datetime.UTC)
        case Tag.TIMESTAMP_NTZ:
            return datetime.datetime.fromisoformat(text)
        case Tag.BINARY:
            return base64.b64decode(text)
    return float(text)


class VariantVal:
    """A variant in Python. `parseJson` makes one, and `toPython` and `toJson` read one."""

    _held: str

    def __init__(self, value: bytes, metadata: bytes) -> None:
        raise unsupported("the binary form of a variant", "Use VariantVal.parseJson.")

    @classmethod
    def parseJson(cls, json_str: str) -> "VariantVal":
        """The variant that JSON stands for."""
        return wrapped(parse(json_str))

    def toJson(self, zone_id: str = "UTC") -> str:
        """As JSON, with timestamps by the clock of this zone."""
        return to_json(self._held, zone_id)

    def toPython(self) -> Any:
        """As dicts, lists and plain values."""
        return to_python(load(self._held))

    value = metadata = UnsupportedAttribute(
        "Use toPython or toJson.", "the binary form of a variant"
    )

    def __str__(self) -> str:
        return self.toJson()

    def __repr__(self) -> str:
        return f"VariantVal({self})"


def wrapped(held: str) -> VariantVal:
    variant = object.__new__(VariantVal)
    variant._held = held
    return variant


def unwrapped(variant: VariantVal) -> str:
    return variant._held
