"""Turning rows into columns and columns into rows, for DataFrame calls and SQL alike."""

from collections.abc import Sequence

from rayrdd_dataframe import logic, queries, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import operators, selection
from rayrdd_dataframe.analyzer.python_steps import are_in_python
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.resolver import (
    Context,
    Resolver,
    Selected,
    aggregates_in,
    restricted,
)
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import Aggregate, Expr, Literal, references_of
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import unify
from rayrdd_dataframe.functions.generators import rows_of
from rayrdd_dataframe.functions.registry import apply


def pivoted(
    relation: Relation,
    groups: Sequence[Selected],
    items: Sequence[Selected],
    key: Expr,
    values: Sequence[tuple[Expr, str]],
) -> Relation:
    """The `groups`, with the aggregates `items` once for each of the labelled `values` of `key`."""
    constants = [_as_key(value, key) for value, _ in values]
    # Spark leaves a cell with no rows null, even a count, unless it holds text or the like.
    is_sparse = all(isinstance(one.expression.type, T.NumericType | T.BooleanType) for one in items)
    if is_sparse:
        relation, groups, items, key = _by_cell(relation, groups, items, key, constants)
    cells = []
    for constant, (_, label) in zip(constants, values):
        is_value = logic.same(key, constant)
        rows = restricted(apply("count", Literal(1, T.IntegerType())), False, [is_value])
        for item in items:
            found = aggregates_in([item.expression])
            cell = item.expression.substitute(
                {one: restricted(one, False, [is_value]) for one in found}
            )
            if is_sparse:
                cell = logic.case([(logic.compare(">", rows, Literal(0, rows.type)), cell)])
            cells.append(
                Selected(cell, (label if len(items) == 1 else f"{label}_{item.names[0]}",))
            )
    return _grouped(relation, groups, cells)


def _by_cell(
    relation: Relation,
    groups: Sequence[Selected],
    items: Sequence[Selected],
    key: Expr,
    constants: Sequence[Expr],
) -> tuple[Relation, list[Selected], list[Selected], Expr]:
    """The same pivot, of one row for each cell. A pivot tests each row once for each column."""
    parts = (one for item in items for one in item.expression.walk())
    aggregates = list(dict.fromkeys(one for one in parts if isinstance(one, Aggregate)))
    if are_in_python(aggregates):  # Left as they are, to be refused.
        return relation, [*groups], [*items], key
    is_listed = logic.any_of(logic.same(key, constant) for constant in constants)
    # A row whose key has no column must not fail the query.
    safe = [
        restricted(one, False, [is_listed] if any(part.can_fail for part in one.children) else [])
        for one in aggregates
    ]
    keys = [*groups, Selected(key, ("key",))]
    cells = _grouped(relation, keys, [Selected(one, ("cell",)) for one in safe])
    *kept, key_field = cells.fields[: len(keys)]
    moved: dict[Expr, Expr] = {one.expression: field.attribute for one, field in zip(groups, kept)}
    for one, result in zip(aggregates, cells.attributes[len(keys) :]):
        moved[one] = Aggregate("any_value", (result,), one.type, merge="any_value({0})")
    return (
        cells,
        [Selected(field.attribute, (field.name,), field) for field in kept],
        [item._replace(expression=item.expression.substitute(moved)) for item in items],
        key_field.attribute,
    )


def _grouped(relation: Relation, keys: Sequence[Selected], items: Sequence[Selected]) -> Relation:
    return operators.grouped(relation, [one.expression for one in keys], None, [*keys, *items])


def pivot_clause(relation: Relation, clause: queries.Pivot, context: Context) -> Relation:
    resolver = Resolver(relation, context)
    key = resolver.resolve(clause.key)
    values = []
    for node in clause.values:
        if not options.is_constant(value := resolver.resolve(node)):
            raise AnalysisException(
                "A pivot's values must be constants.", "NON_LITERAL_PIVOT_VALUES"
            )
        text = options.value_of(cast(value, T.StringType()))
        label = (
            node.names[0] if isinstance(node, syntax.Alias) else "null" if text is None else text
        )
        values.append((value, label))
    items = resolver.select(clause.aggregates)
    for item in (item for item in items if not item.expression.has_aggregate):
        raise AnalysisException(f"A pivot takes aggregates, and {item.names[0]} is none.")
    keys = _others(relation, [key, *(item.expression for item in items)], context)
    return pivoted(relation, keys, items, key, values)


def unpivot(
    relation: Relation,
    ids: Sequence[Selected],
    rows: Sequence[tuple[str, Sequence[Expr]]],
    names: Sequence[str],
) -> Relation:
    """`ids` with each of the labelled `rows`. `names` are those of the label and the values."""
    if not rows:
        raise AnalysisException(
            "There are no columns to unpivot.", "UNPIVOT_REQUIRES_VALUE_COLUMNS"
        )
    if any(len(values) != len(names) - 1 for _, values in rows):
        raise AnalysisException(
            f"Each group to unpivot must have {len(names) - 1} column(s).",
            "UNPIVOT_VALUE_SIZE_MISMATCH",
        )
    labels = [Literal(label, T.StringType()) for label, _ in rows]
    columns = map(_unified, zip(*(values for _, values in rows)))
    stacked = rows_of(names, list(zip(labels, *columns)))
    return operators.selected(relation, [*ids, Selected(stacked, ())])


def unpivot_clause(relation: Relation, clause: queries.Unpivot, context: Context) -> Relation:
    rows = []
    for columns, label in clause.groups:
        items = Resolver(relation, context).select(columns)
        label = label or "_".join(item.names[0] for item in items)
        rows.append((label, [item.expression for item in items]))
    ids = _others(relation, [value for _, values in rows for value in values], context)
    result = unpivot(relation, ids, rows, [clause.label, *clause.values])
    if clause.keeps_nulls:
        return result
    present = map(logic.is_not_null, result.attributes[-len(clause.values) :])
    return result.then(selection.where(result.plan, logic.any_of(present)))


def _others(relation: Relation, used: Sequence[Expr], context: Context) -> list[Selected]:
    """The columns that a clause does not mention."""
    mentioned = references_of(used)
    everything = Resolver(relation, context).select([syntax.Star()])
    return [item for item in everything if item.expression not in mentioned]


def _as_key(value: Expr, key: Expr) -> Expr:
    try:
        return cast(value, key.type)
    except AnalysisException as error:
        raise AnalysisException(
            f"A pivot's value does not suit its column: {error.args[0]}",
            "PIVOT_VALUE_DATA_TYPE_MISMATCH",
        ) from None


def _unified(values: Sequence[Expr]) -> list[Expr]:
    try:
        if len({isinstance(value.type, T.StringType) for value in values}) == 1:
            return unify(values)
    except AnalysisException:
        pass
    raise AnalysisException(
        "The columns to unpivot have no common type.", "UNPIVOT_VALUE_DATA_TYPE_MISMATCH"
    )
