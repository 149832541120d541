"""The types of a CSV file's columns, and their values, however its country spells them."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io.options import Options
from rayrdd_dataframe import types as T
from rayrdd_dataframe.formats import habits, inference, values
from rayrdd_dataframe.formats.csv_reading import CsvParser
from rayrdd_dataframe.formats.habits import Habit
from rayrdd_dataframe.formats.options import Style
from rayrdd_dataframe.formats.records import misfit

_STATED = {",": habits.DECIMAL_COMMA, ".": habits.DECIMAL_POINT}


class Finding(NamedTuple):
    """What the texts of a column show."""

    kind: T.DataType
    #: Those that read every one of them.
    habits: frozenset[Habit]

    def merged(self, other: "Finding") -> "Finding":
        return Finding(inference.wider(self.kind, other.kind), self.habits & other.habits)


class Columns:
    def __init__(self, options: Options, zone: str) -> None:
        self._style = Style.of(options, zone, careful=True)
        self.parser = CsvParser(options, self._style)
        point = options.get("decimalSeparator")
        if point is not None and point not in _STATED:
            raise IllegalArgumentException(f"decimalSeparator is ',' or '.', not {point!r}.")
        self._stated = _STATED.get(point or "")
        self._habits = [self._stated] if self._stated else [*habits.NUMBERS]
        self._habits += habits.DATES * (self._style.date_pattern is None)
        inferred = self._habits
        if not options.flag("preferDate", True):
            inferred = habits.suited(inferred, T.DoubleType())
        self.nothing = Finding(T.NullType(), frozenset([*inferred, habits.MARKED]))
        self._chosen: dict[str, Habit] = {}

    def learn(self, known: Finding, texts: pa.Array) -> Finding:
        is_text = isinstance(known.kind, T.StringType)
        if is_text and not known.habits:
            return known
        kind = known.kind if is_text else self.parser.infer(texts)
        if isinstance(kind, T.NullType):
            return known
        if isinstance(kind, T.IntegralType):
            return known.merged(Finding(kind, frozenset([*habits.NUMBERS, habits.MARKED])))
        filled = texts.filter(pc.not_equal(texts, ""))
        # The standard spelling of a fraction is that of a decimal point, so it needs no check.
        sure = {habits.DECIMAL_POINT, habits.MARKED} if isinstance(kind, T.DoubleType) else set()
        fitting = {one for one in known.habits - sure if one.reads(filled, self._style)}
        return known.merged(Finding(kind, frozenset(sure | fitting)))

    def settle(self, names: list[str], findings: list[Finding], separator: str) -> T.StructType:
        """The schema. It also fixes the spelling by which each column is read."""
        for name, finding in zip(names, findings):
            if finding == Finding(T.StringType(), frozenset([habits.MARKED])):
                _warn_of_text(
                    name,
                    "its numbers have units, or signs as in (3.00) and 3.00-. A numeric type in a "
                    "schema reads those signs as a minus; remove units with regexp_replace",
                )
        findings = [Finding(kind, fitting - {habits.MARKED}) for kind, fitting in findings]
        only_commas = Finding(T.StringType(), frozenset([habits.DECIMAL_COMMA]))
        has_commas = self._stated == habits.DECIMAL_COMMA or (
            separator != "," and only_commas in findings
        )
        schema = T.StructType()
        for name, (kind, fitting) in zip(names, findings):
            if has_commas and habits.DECIMAL_COMMA in fitting:
                fitting = frozenset([habits.DECIMAL_COMMA])
            is_grouped = has_commas and kind == T.DoubleType() and habits.DECIMAL_COMMA in fitting
            if fitting and (kind == T.StringType() or is_grouped):
                # Among commas that separate fields, "1,2" is as likely a list as a number.
                if len(fitting) == 1 and (has_commas or habits.DECIMAL_COMMA not in fitting):
                    (self._chosen[name],) = fitting
                    kind = self._chosen[name].kind
                else:
                    choices = " or ".join(sorted(one.option for one in fitting))
                    _warn_of_text(
                        name,
                        "its values can be understood in more than one way. To convert it, set "
                        f"the option {choices}",
                    )
            schema.add(name, inference.settled(kind) or kind)
        return schema

    def typed(
        self, columns: Sequence[pa.Array], fields: Sequence[T.StructField], mends: bool
    ) -> tuple[list[pa.Array], dict[int, str]]:
        """Values, and the rows' faults. With `mends`, any spelling that leaves no doubt is read."""
        arrays, faults = [], dict[int, str]()
        for texts, field in zip(columns, fields):
            arrays.append(read := self._values(texts, field, mends))
            if not isinstance(field.dataType, T.NullType):
                for at in values.failures(texts, read):
                    # Inference takes an empty text for a missing value, so it is no fault.
                    if text := texts[at].as_py():
                        faults.setdefault(at, misfit(text, field.name, field.dataType))
        return arrays, faults

    def _values(self, texts: pa.Array, field: T.StructField, mends: bool) -> pa.Array:
        kind, style = field.dataType, self._style
        habit = self._chosen.get(field.name)
        if habit is None and self._stated and isinstance(kind, T.NumericType):
            habit = self._stated
        spelled = pc.coalesce(habit.standard(texts), texts) if habit else texts
        read = values.parse(spelled, kind, style)
        suited = habits.suited(self._habits, kind)
        if not (mends and suited and read.null_count > texts.null_count):
            return read
        texts = habits.with_leading_minus(texts) if isinstance(kind, T.NumericType) else texts
        return pc.coalesce(read, habits.agreed(texts, kind, suited, style))


def _warn_of_text(name: str, cause: str) -> None:
    warnings.warn(f"The column `{name}` is read as text, since {cause}.", stacklevel=3)
