"""`Column`: an expression that a DataFrame will resolve."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

from rayrdd.errors import IllegalArgumentException, PySparkTypeError, PySparkValueError
from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.naming import parse_name, written_name
from rayrdd_dataframe.marks import NO_JVM, refuse_if_marked

if TYPE_CHECKING:
    from rayrdd.sql.window import WindowSpec


def _operator(name: str, *, reflected: bool = False) -> Callable[["Column", Any], "Column"]:
    def method(self: "Column", other: Any) -> "Column":
        return invoke(name, lit(other), self) if reflected else invoke(name, self, lit(other))

    return method


def _ordering(ascending: bool, nulls_first: bool) -> Callable[["Column"], "Column"]:
    return lambda self: Column(syntax.Order(self._node, ascending, nulls_first))


class Column:
    """A column, or something computed from columns.

    >>> (col("price") * 2).alias("double")
    Column<'(price * 2) AS double'>
    """

    _jc = NO_JVM

    def __init__(self, node: syntax.Node) -> None:
        self._node = node

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", reflected=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", reflected=True)
    __and__, __rand__ = _operator("and"), _operator("and")
    __or__, __ror__ = _operator("or"), _operator("or")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    bitwiseAND, bitwiseOR, bitwiseXOR = map(_operator, ("&", "|", "^"))
    contains, startswith, endswith = map(_operator, ("contains", "startswith", "endswith"))
    like, ilike, rlike = map(_operator, ("like", "ilike", "rlike"))
    eqNullSafe = _operator("<=>")
    asc = asc_nulls_first = _ordering(ascending=True, nulls_first=True)
    asc_nulls_last = _ordering(ascending=True, nulls_first=False)
    desc = desc_nulls_last = _ordering(ascending=False, nulls_first=False)
    desc_nulls_first = _ordering(ascending=False, nulls_first=True)

    def __eq__(self, other: Any) -> "Column":  # type: ignore[override]
        return invoke("=", self, lit(other))

    def __ne__(self, other: Any) -> "Column":  # type: ignore[override]
        return ~invoke("=", self, lit(other))

    def __neg__(self) -> "Column":
        return invoke("negative", self)

    def __invert__(self) -> "Column":
        return invoke("not", self)

    def isNull(self) -> "Column":
        return invoke("isnull", self)

    def isNotNull(self) -> "Column":
        return invoke("isnotnull", self)

    def isNaN(self) -> "Column":
        return invoke("isnan", self)

    def isin(self, *cols: Any) -> "Column":
        """Whether the value is among `cols`, a list or set of them, or a DataFrame's rows."""
        if len(cols) == 1 and hasattr(type(cols[0]), "printSchema"):
            node = self._node
            is_tuple = isinstance(node, syntax.Call) and node.name == "struct"
            values = node.arguments if isinstance(node, syntax.Call) and is_tuple else (node,)
            return Column(syntax.Subquery("in", cols[0]._within, values))
        options = cols[0] if len(cols) == 1 and isinstance(cols[0], list | set) else cols
        return invoke("in", self, *map(lit, options))

    def between(self, lowerBound: Any, upperBound: Any) -> "Column":
        """Whether the value lies from one bound to the other, both included."""
        return invoke(
            "and", invoke(">=", self, lit(lowerBound)), invoke("<=", self, lit(upperBound))
        )

    def substr(self, startPos: "int | Column", length: "int | Column") -> "Column":
        """`length` characters from position `startPos`, counted from 1."""
        return invoke("substr", self, lit(startPos), lit(length))

    def getItem(self, key: Any) -> "Column":
        """An array's element, a map's value or a struct's field."""
        return Column(syntax.Extract(self._node, lit(key)._node))

    def getField(self, name: Any) -> "Column":
        return self.getItem(name)

    def withField(self, fieldName: str, col: "Column") -> "Column":
        """The struct with a field added or replaced. The name may be a dotted path."""
        return invoke("with_field", self, lit(fieldName), col)

    def dropFields(self, *fieldNames: str) -> "Column":
        """The struct without these fields."""
        return invoke("drop_fields", self, *map(lit, fieldNames))

    def __getattr__(self, item: str) -> "Column":
        if item.startswith("__") or item == "_node":
            raise AttributeError(item)
        refuse_if_marked(self, item)
        return self.getItem(item)

    def __getitem__(self, k: Any) -> "Column":
        if not isinstance(k, slice):
            return self.getItem(k)
        if k.step is not None:
            raise PySparkValueError("A column's slice cannot have a step.", "SLICE_WITH_STEP")
        return self.substr(k.start, k.stop)

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> "Column":
        """The column under another name, or a generator's columns under several."""
        node = self._node.child if isinstance(self._node, syntax.Alias) else self._node
        return Column(syntax.Alias(node, alias, metadata))

    name = alias

    def cast(self, dataType: T.DataType | str) -> "Column":
        """The value as another type. One that does not fit is an error."""
        return Column(syntax.Cast(self._node, _as_type(dataType)))

    astype = cast

    def try_cast(self, dataType: T.DataType | str) -> "Column":
        """As `cast`, but a value that does not fit becomes null."""
        return Column(syntax.Cast(self._node, _as_type(dataType), lenient=True))

    def when(self, condition: "Column", value: Any) -> "Column":
        """Another branch for `functions.when`."""
        return self._extend_case(require_column(condition, "condition"), lit(value))

    def otherwise(self, value: Any) -> "Column":
        """The value of `functions.when` where no branch holds."""
        return self._extend_case(lit(value))

    def over(self, window: "WindowSpec") -> "Column":
        """This aggregate or ranking function, computed over a window of rows."""
        return Column(replace(window._over, function=self._node))

    def transform(self, f: Callable[["Column"], "Column"]) -> "Column":
        return f(self)

    def outer(self) -> "Column":
        """This column of the query around a subquery: see `scalar`, `exists`, `lateralJoin`."""
        return Column(syntax.Outer(self._node))

    def __iter__(self) -> Iterator[Any]:
        raise PySparkTypeError("A Column is not iterable.", "NOT_ITERABLE")

    def __contains__(self, item: object) -> NoReturn:
        raise PySparkValueError("Use contains or isin, not `in`.", "CANNOT_APPLY_IN_FOR_COLUMN")

    def __bool__(self) -> NoReturn:
        raise PySparkValueError(
            "A Column has no truth value. Combine conditions with &, | and ~, each in parentheses.",
            "CANNOT_CONVERT_COLUMN_INTO_BOOL",
        )

    def __repr__(self) -> str:
        return f"Column<'{written_name(self._node)}'>"

    def _text(self) -> str:
        return (
            self._node.names[0]
            if isinstance(self._node, syntax.Alias)
            else written_name(self._node)
        )

    def _extend_case(self, *more: "Column") -> "Column":
        node = self._node
        if not isinstance(node, syntax.Call) or node.name != "when" or len(node.arguments) % 2:
            raise IllegalArgumentException("when and otherwise must follow a `when` that is open.")
        return Column(replace(node, arguments=(*node.arguments, *(one._node for one in more))))


ColumnOrName = Column | str


def col(col: str) -> Column:
    """The column of this name. Backticks quote a name that holds a dot."""
    return Column(parse_name(col))


def lit(col: Any) -> Column:
    """A Python value as a column. A Column is returned as it is."""
    if isinstance(col, Column):
        return col
    if isinstance(col, list | tuple):
        return invoke("array", *map(lit, col))
    return Column(syntax.Constant(col))


def as_column(value: ColumnOrName) -> Column:
    if isinstance(value, str):
        return col(value)
    if not isinstance(value, Column):
        raise PySparkTypeError(
            f"Expected a Column or a column's name, but got {type(value).__name__}: {value!r}. "
            "Wrap a constant in lit().",
            "NOT_EXPECTED_TYPE",
        )
    return value


def as_nodes(values: Any) -> list[syntax.Node]:
    """The columns of a call's `*cols`, which may also be one list."""
    listed = values[0] if len(values) == 1 and isinstance(values[0], list | tuple | set) else values
    return [as_column(value)._node for value in listed]


def require_column(value: object, name: str) -> Column:
    if not isinstance(value, Column):
        raise PySparkTypeError(
            f"`{name}` must be a Column, not {type(value).__name__}.", "NOT_EXPECTED_TYPE"
        )
    return value


def invoke(name: str, *arguments: ColumnOrName, distinct: bool = False) -> Column:
    """A call of a registered function. A string among the arguments names a column."""
    return Column(syntax.Call(name, tuple(as_column(one)._node for one in arguments), distinct))


def _as_type(kind: T.DataType | str) -> T.DataType:
    if not isinstance(kind, T.DataType | str):
        raise PySparkTypeError(f"{kind!r} is not a type or a type's name.", "NOT_EXPECTED_TYPE")
    return T.parse_type(kind) if isinstance(kind, str) else kind
