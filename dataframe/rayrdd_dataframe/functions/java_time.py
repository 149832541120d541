"""Java's date patterns, for the readers and writers of files and documents.

`read` and `write` build expressions; the others are plain Python.
"""

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Expr, Literal
from rayrdd_dataframe.functions import time_reading, time_writing
from rayrdd_dataframe.functions.time_formatter import format_time
from rayrdd_dataframe.functions.time_parser import parse_clock, parse_time
from rayrdd_dataframe.functions.time_patterns import Rules

__all__ = ["format_time", "parse_clock", "parse_time", "read", "write"]

_INSTANT = T.TimestampType()


def read(text: Expr, pattern: str, kind: T.DataType = _INSTANT, legacy: bool = False) -> Expr:
    """The date or the timestamp of either kind that a text names; null if it does not fit."""
    return time_reading.read(text, Literal(pattern, T.StringType()), kind, _rules(legacy))


def write(time: Expr, pattern: str, legacy: bool = False) -> Expr:
    """A date or an instant as text, by the session's clock."""
    return time_writing.write(time, Literal(pattern, T.StringType()), _rules(legacy))


def _rules(legacy: bool) -> Rules:
    return Rules.LEGACY_FILES if legacy else Rules.CURRENT
