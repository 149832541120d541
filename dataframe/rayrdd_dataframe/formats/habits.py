"""Numbers and dates as other countries and spreadsheets spell them."""

from collections.abc import Collection
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import types as T
from rayrdd_dataframe.formats import values
from rayrdd_dataframe.formats.options import Style

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?)\.?"
)
_SPACE = "[ \u00a0\u202f']"


class Habit(NamedTuple):
    #: The option that states it.
    option: str
    kind: T.DataType
    pattern: str
    #: Patterns and their replacements, which lead to the standard spelling.
    steps: tuple[tuple[str, str], ...]

    def standard(self, texts: pa.Array) -> pa.Array:
        """Null for a text that is not spelled in this way."""
        texts = pc.ascii_trim_whitespace(texts)
        texts = values.only_where(values.matches(texts, self.pattern), texts)
        if texts.null_count < len(texts):
            for pattern, replacement in self.steps:
                texts = pc.replace_substring_regex(texts, pattern, replacement)
        return texts

    def reads(self, texts: pa.Array, style: Style) -> bool:
        """Whether it reads them all. None of them is null."""
        return all(
            not values.parse(self.standard(some), self.kind, style).null_count
            for some in (texts[:1], texts)
        )


def _date(format: str, pattern: str, order: str) -> Habit:
    steps = [(f"^{pattern}$", order)]
    if "MMM" in format:
        steps += [(f"(?i){name}", str(at)) for at, name in enumerate(_MONTHS.split(), 1)]
    steps += [(r"-(\d)-", r"-0\1-"), (r"-(\d)$", r"-0\1")]
    return Habit(f"dateFormat='{format}'", T.DateType(), pattern, tuple(steps))


def _number(point: str, groups: str) -> Habit:
    # Leading zeros make a code, which stays text.
    whole = rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:(?:{groups}|{_SPACE})\d{{3}})+)"
    steps = ((f"{groups}|{_SPACE}", ""), (",", "."), ("\u2212", "-"))
    pattern = rf"[+\-\x{{2212}}]?{whole}(?:[{point}]\d+)?"
    return Habit(f"decimalSeparator='{point}'", T.DoubleType(), pattern, steps)


DECIMAL_COMMA = _number(",", r"\.")
DECIMAL_POINT = _number(".", ",")
NUMBERS = (DECIMAL_COMMA, DECIMAL_POINT)
_EITHER = f"(?:{DECIMAL_COMMA.pattern}|{DECIMAL_POINT.pattern})"
#: It tells only that a column is of numbers with signs or units, which may mean many things.
MARKED = Habit(
    "",
    T.DoubleType(),
    rf"\(?-?(?:\p{{Sc}} ?)?{_EITHER}(?: ?[%\p{{Sc}}]| \pL{{1,3}})?[)-]?",
    ((".+", "0"),),
)
DATES = (
    _date("yyyy/M/d", r"(\d{4})/(\d\d?)/(\d\d?)", r"\1-\2-\3"),
    _date("d.M.yyyy", r"(\d\d?)\.(\d\d?)\.(\d{4})", r"\3-\2-\1"),
    _date("d/M/yyyy", r"(\d\d?)/(\d\d?)/(\d{4})", r"\3-\2-\1"),
    _date("M/d/yyyy", r"(\d\d?)/(\d\d?)/(\d{4})", r"\3-\1-\2"),
    _date("d-M-yyyy", r"(\d\d?)-(\d\d?)-(\d{4})", r"\3-\2-\1"),
    _date("M-d-yyyy", r"(\d\d?)-(\d\d?)-(\d{4})", r"\3-\1-\2"),
    _date("d MMM yyyy", rf"(\d\d?)[ -]{_MONTH}[ -](\d{{4}})", r"\3-\2-\1"),
    _date("MMM d, yyyy", rf"{_MONTH} (\d\d?),? (\d{{4}})", r"\3-\1-\2"),
)


def with_leading_minus(texts: pa.Array) -> pa.Array:
    """`(3.00)` and `3.00-`, as accountants write them, as `-3.00`."""
    return pc.replace_substring_regex(texts, r"^\s*(?:\((\d.*)\)|(\d.*)-)\s*$", r"-\1\2")


def suited(habits: Collection[Habit], kind: T.DataType) -> list[Habit]:
    """Those that spell values of this type."""
    family = T.DoubleType() if isinstance(kind, T.NumericType) else kind
    return [habit for habit in habits if habit.kind == family]


def agreed(texts: pa.Array, kind: T.DataType, habits: list[Habit], style: Style) -> pa.Array:
    """The value of each text that some habit reads, and that no other reads differently."""
    # Which spellings fit must not depend on the column's type: `1,000` is in doubt as an int too.
    found = pa.nulls(len(texts), pa.string())
    is_disputed = pa.repeat(False, len(texts))
    for habit in habits:
        own = habit.standard(texts)
        own = values.only_where(values.parse(own, habit.kind, style).is_valid(), own)
        is_disputed = pc.or_(is_disputed, pc.not_equal(found, own).fill_null(False))
        found = pc.coalesce(found, own)
    return values.parse(values.only_where(pc.invert(is_disputed), found), kind, style)
