"""Telling counts, sums, averages and quantiles in what the analyzer has made of them."""

from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.approximate.nodes import Inestimable, Kind, Measure
from rayrdd_dataframe.expressions import TRUE, Aggregate, Attribute, Call, Expr, Literal
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.templates import native
from rayrdd_dataframe.plan import GroupBy
from rayrdd_dataframe.python.function import PythonAggregate

_DOUBLE = T.DoubleType()
_KINDS: dict[str, Kind] = {
    "count": "count",
    "count_star": "count",
    "sum": "sum",
    "quantile_cont": "quantile",
    "quantile_disc": "quantile",
}


class Measures:
    """The measures of one grouping that have been asked for so far."""

    def __init__(self, grouping: GroupBy) -> None:
        self._aggregates: dict[Expr, Aggregate] = {
            column: one for column, one in grouping.aggregates if isinstance(one, Aggregate)
        }
        self._found: dict[Expr, Measure] = {}

    @property
    def found(self) -> tuple[Measure, ...]:
        return tuple(self._found.values())

    def put_into(self, value: Expr) -> Expr:
        """`value` with an estimate's column in the place of each aggregate."""
        return value.rewrite(self._estimate)

    def _estimate(self, exact: Expr) -> Expr | None:
        total = self._total_of_average(exact)
        if not (aggregate := total or self._aggregates.get(exact)):
            return None
        if exact not in self._found:
            kind = "avg" if total else _kind_of(aggregate)
            estimate = Attribute(kind, exact.type, exact.nullable)
            low, high = (Attribute(f"{kind}_{end}", exact.type) for end in ("low", "high"))
            fractions = _fractions(aggregate) if kind == "quantile" else ()
            value = _value_of(aggregate)
            self._found[exact] = Measure(kind, value, exact, estimate, low, high, fractions)
        return self._found[exact].estimate

    def _total_of_average(self, value: Expr) -> Aggregate | None:
        """An average's sum and count err together, so it is far surer than any other quotient."""
        if not isinstance(value, Call) or value.name != "/":
            return None
        total, count = (self._aggregates.get(_bare(one)) for one in value.arguments)
        if not total or not count or (_kind_of(total), count.function) != ("sum", "count"):
            return None
        counted = replace(count, arguments=(_as_double(count.arguments[0]),))
        is_alike = _kind_of(count) == "count" and total.filter == counted.filter
        return (
            total if is_alike and _as_double(total.arguments[0]) == counted.arguments[0] else None
        )


def _kind_of(aggregate: Aggregate) -> Kind:
    if aggregate.distinct:
        raise Inestimable("a sample cannot estimate a DISTINCT aggregate")
    if isinstance(aggregate, PythonAggregate):
        raise Inestimable("a sample cannot estimate an aggregate in Python")
    if (kind := _KINDS.get(aggregate.function)) is None:
        raise Inestimable(f"a sample cannot estimate the aggregate {aggregate.function}")
    if kind != "count" and not isinstance(given := aggregate.arguments[0].type, T.NumericType):
        raise Inestimable(f"a sample cannot estimate a {kind} of {T.sql_name(given)}")
    return kind


def _value_of(aggregate: Aggregate) -> Expr:
    conditions = [aggregate.filter] if aggregate.filter else []
    value: Expr = Literal(1.0, _DOUBLE)
    if _kind_of(aggregate) == "count":
        conditions += map(logic.is_not_null, aggregate.arguments)
    else:
        value = _as_double(aggregate.arguments[0])
    counts = logic.all_of(conditions)
    return value if counts == TRUE else logic.case([(counts, value)])


def _fractions(quantile: Aggregate) -> tuple[float, ...]:
    places = quantile.arguments[1]
    given = [float(options.value_of(one)) for one in places.children or [places]]
    is_from_top = min(given) < 0
    return tuple(one + is_from_top for one in given)


def _as_double(value: Expr) -> Expr:
    """One spelling for a number and for its cast to a double."""
    match value:
        case Call("cast", (inner,), T.DoubleType()) if isinstance(inner.type, T.NumericType):
            value = inner
    is_other = isinstance(value.type, T.NumericType) and value.type != _DOUBLE
    return native(value, _DOUBLE) if is_other else value


def _bare(value: Expr) -> Expr:
    """Without the casts and the guard against zero that a division puts around its operands."""
    while isinstance(value, Call) and value.name in ("cast", "nullif") and len(value.children) == 1:
        value = value.arguments[0]
    return value
