"""Dropping, filling and replacing nulls, NaNs and other stand-ins for missing values."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rayrdd.errors import PySparkTypeError, PySparkValueError, UnsupportedOperationException
from rayrdd.sql.column import Column, invoke, lit
from rayrdd.sql.frame.base import Base
from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.naming import parse_name
from rayrdd_dataframe.expressions import Attribute

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

Scalar = bool | int | float | str
Subset = str | Sequence[str] | None

# None is a value to replace with, so it cannot also mean that none was given.
_NOT_GIVEN: Any = object()


class Missing(Base):
    @property
    def na(self) -> "DataFrameNaFunctions":
        """`dropna`, `fillna` and `replace`, as `drop`, `fill` and `replace`."""
        return DataFrameNaFunctions(self._frame)

    def dropna(
        self, how: str = "any", thresh: int | None = None, subset: Subset = None
    ) -> "DataFrame":
        """Without the rows where "any" or "all" of the `subset` columns are null or NaN.

        `thresh`, the least number of values that a row must have, overrides `how`.
        """
        if how not in ("any", "all", None):
            raise PySparkValueError('`how` must be "any" or "all".', "VALUE_NOT_ALLOWED")
        checked = self._frame.select("*" if subset is None else _names(subset))
        present = [
            _nan_as_null(checked[at], one.type).isNotNull().cast("int")
            for at, one in enumerate(checked._relation.attributes)
        ]
        if thresh is None:
            thresh = len(present) if how == "any" else 1
        kept = checked.filter(_total(present) >= thresh)
        return self._with(self._relation.then(kept._relation.plan))

    def fillna(self, value: Scalar | Mapping[str, Scalar], subset: Subset = None) -> "DataFrame":
        """With `value` for each null or NaN, in those `subset` columns that are of its kind.

        A dict gives a value for each column that it names, which is cast to the column's type.

        >>> df.fillna({"city": "unknown", "rain": 0})
        """
        if isinstance(value, Mapping):
            values = {self._whole_column(name): _scalar(one) for name, one in value.items()}
        else:
            chosen = (
                self._relation.attributes
                if subset is None
                else [one for one in map(self._attribute, _names(subset)) if one]
            )
            kind = _kind_of(_scalar(value))
            values = {one: _widened(value) for one in chosen if isinstance(one.type, kind)}
        return self._with_changed(
            {
                one: invoke(
                    "coalesce",
                    _nan_as_null(self._column_of(one), one.type),
                    lit(filler).cast(one.type),
                )
                for one, filler in values.items()
            }
        )

    def replace(
        self, to_replace: Any, value: Any = _NOT_GIVEN, subset: Subset = None
    ) -> "DataFrame":
        """With some values exchanged for others, in those `subset` columns that are of their kind.

        Give a dict, two values, two lists of one length, or a list and one value for all of it.
        """
        pairs = _replacements(to_replace, value)
        chosen = (
            self._relation.attributes
            if subset is None
            else [self._whole_column(name) for name in _names(subset)]
        )
        if not pairs:
            return self._frame
        kind = _kind_of(next(iter(pairs)))
        return self._with_changed(
            {
                one: _exchanged(self._column_of(one), one.type, pairs)
                for one in chosen
                if isinstance(one.type, kind)
            }
        )

    def _attribute(self, name: str) -> Attribute | None:
        """The column of this name, or None for a struct's field or a star."""
        self._column(name)  # An unknown name raises here.
        node = parse_name(name)
        found = None if isinstance(node, syntax.Star) else self._relation.find(node.parts)
        return found[0].attribute if found and not found[1] else None

    def _whole_column(self, name: str) -> Attribute:
        if attribute := self._attribute(name):
            return attribute
        if isinstance(parse_name(name), syntax.Star):
            raise self._relation.unresolved([name])
        raise UnsupportedOperationException(
            f"{name} is inside a column, and only whole columns can have values replaced.",
            "UNSUPPORTED_FEATURE.REPLACE_NESTED_COLUMN",
        )

    def _column_of(self, attribute: Attribute) -> Column:
        return Column(syntax.Bound(attribute.name, attribute.id, self._relation.frame))

    def _with_changed(self, changed: Mapping[Attribute, Column]) -> "DataFrame":
        return self._frame.select(
            [
                changed[one].alias(one.name) if one in changed else self._column_of(one)
                for one in self._relation.attributes
            ]
        )


class DataFrameNaFunctions:
    """What `df.na` gives."""

    __module__ = "rayrdd.sql.dataframe"  # Where users import it from.

    def __init__(self, df: "DataFrame") -> None:
        self.df = df

    def drop(
        self, how: str = "any", thresh: int | None = None, subset: Subset = None
    ) -> "DataFrame":
        """See `DataFrame.dropna`."""
        return self.df.dropna(how, thresh, subset)

    def fill(self, value: Scalar | Mapping[str, Scalar], subset: Subset = None) -> "DataFrame":
        """See `DataFrame.fillna`."""
        return self.df.fillna(value, subset)

    def replace(
        self, to_replace: Any, value: Any = _NOT_GIVEN, subset: Subset = None
    ) -> "DataFrame":
        """See `DataFrame.replace`."""
        return self.df.replace(to_replace, value, subset)


def _names(subset: str | Sequence[str]) -> list[str]:
    names = list(subset) if isinstance(subset, list | tuple) else [subset]
    if not all(isinstance(name, str) for name in names):
        raise PySparkTypeError("subset must be a name or a list of names.", "NOT_EXPECTED_TYPE")
    return list(map(str, names))


def _scalar(value: object) -> Scalar:
    if not isinstance(value, Scalar):
        raise PySparkTypeError(
            f"Expected a bool, int, float or str, but got {value!r}.", "NOT_EXPECTED_TYPE"
        )
    return value


def _kind_of(value: Scalar) -> type[T.DataType]:
    """The class of the columns that this value applies to."""
    if isinstance(value, bool):
        return T.BooleanType
    return T.StringType if isinstance(value, str) else T.NumericType


def _widened(value: Any) -> Any:
    """Spark takes these numbers as doubles, which decides what they equal and what is nullable."""
    return value if isinstance(value, bool | str | None) else float(value)


def _nan_as_null(column: Column, kind: T.DataType) -> Column:
    if isinstance(kind, T.FloatType | T.DoubleType):
        return invoke("nanvl", column, lit(None).cast(kind))
    return column


def _total(terms: Sequence[Column]) -> Column:
    """Summed by halves, since a chain as deep as a table is wide is too deep for DuckDB."""
    if len(terms) <= 1:
        return terms[0] if terms else lit(0)
    half = len(terms) // 2
    return _total(terms[:half]) + _total(terms[half:])


def _replacements(old: Any, new: Any) -> dict[Scalar, Scalar | None]:
    if isinstance(old, Mapping):
        if new is not _NOT_GIVEN and new is not None:
            warnings.warn("With a dict to replace by, `value` is not used.", stacklevel=3)
        old, new = list(old), list(old.values())
    elif new is _NOT_GIVEN:
        raise PySparkTypeError("replace needs a `value`, or a dict.", "ARGUMENT_REQUIRED")
    olds = old if isinstance(old, list | tuple) else [old]
    news = new if isinstance(new, list | tuple) else [new] * len(olds)
    if len(olds) != len(news):
        raise PySparkValueError(
            f"There are {len(olds)} values to replace, but {len(news)} to replace them with.",
            "LENGTH_SHOULD_BE_THE_SAME",
        )
    given = [*olds, *(one for one in news if one is not None)]
    if len({_kind_of(_scalar(one)) for one in given}) > 1:
        raise PySparkValueError(
            "The values must be all numbers, all strings or all booleans.", "MIXED_TYPE_REPLACEMENT"
        )
    return dict(zip(olds, news))


def _exchanged(column: Column, kind: T.DataType, pairs: Mapping[Scalar, Scalar | None]) -> Column:
    branches = [
        part
        for old, new in pairs.items()
        for part in (column == _widened(old), lit(_widened(new)).cast(kind))
    ]
    return invoke("when", *branches, column)
