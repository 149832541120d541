"""Select lists, with the aggregates, windows, generators and subqueries that they may hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import raw_bytes
from rayrdd_dataframe.analyzer.by_place import group_by
from rayrdd_dataframe.analyzer.decorrelation import filter_with_subqueries, join_subqueries
from rayrdd_dataframe.analyzer.pending import GroupingMask
from rayrdd_dataframe.analyzer.python_steps import (
    TableArgument,
    TableCall,
    are_in_python,
    calls_in,
    evaluate_calls,
)
from rayrdd_dataframe.analyzer.relation import Field
from rayrdd_dataframe.analyzer.resolver import Selected
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import (
    PARTITION_INDEX,
    ROW_INDEX,
    Aggregate,
    Attribute,
    Expr,
    Literal,
    Windowed,
    references_of,
)
from rayrdd_dataframe.functions.collections import make_array
from rayrdd_dataframe.functions.draws import uniform_draws
from rayrdd_dataframe.functions.generators import Generator, misplaced_generator
from rayrdd_dataframe.functions.time_windows import TimeWindow
from rayrdd_dataframe.plan import (
    Evaluate,
    Extend,
    Filter,
    Generate,
    Item,
    Limit,
    Numbered,
    Plan,
    Project,
    Sort,
    Window,
    extended,
    filtered,
    named,
)
from rayrdd_dataframe.python.function import PythonAggregate

MAX_GROUPING_SETS = 4096
_PLACES = (PARTITION_INDEX, ROW_INDEX)
GroupingSets = Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False)
class Generated(Expr):
    """A generator whose rows the plan has: what is left is its columns, under their own names."""

    columns: tuple[tuple[str, Expr], ...]

    def items(self, names: Sequence[str]) -> list[Item]:
        if names and len(names) != len(self.columns):
            raise AnalysisException(
                f"This generator gives {len(self.columns)} columns, but has {len(names)} names.",
                "UDTF_ALIAS_NUMBER_MISMATCH",
            )
        return [
            named(one, names[at] if names else own) for at, (own, one) in enumerate(self.columns)
        ]


def lower(plan: Plan, expressions: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """Give generators, row positions, subqueries, Python calls and windows their plan nodes."""
    generated: dict[int, Expr] = {}
    for at, expression in enumerate(expressions):
        if isinstance(expression, Generator):
            plan, generated[at] = generate(plan, expression)
    plan, others = scalars(plan, [e for at, e in enumerate(expressions) if at not in generated])
    rest = iter(others)
    return plan, [
        generated[at] if at in generated else next(rest) for at in range(len(expressions))
    ]


def scalars(plan: Plan, expressions: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """As `lower`, where a generator has no place."""
    plan, lowered = _number(plan, expressions)
    if all(expression.is_scalar for expression in lowered):
        return plan, lowered
    plan, lowered = _add_time_window(plan, lowered)
    plan, lowered = evaluate_calls(plan, lowered)
    joined, lowered = join_subqueries(plan, lowered)
    plan, lowered = _add_windows(plan if joined is plan else _ordered_like(plan, joined), lowered)
    for expression in lowered:
        _require_scalar(expression)
    return plan, lowered


def where(plan: Plan, condition: Expr) -> Plan:
    plan, (condition,) = _number(plan, [condition])
    for one in () if condition.is_scalar else condition.walk():
        if isinstance(one, Aggregate | Windowed | Generator | GroupingMask | TimeWindow):
            raise AnalysisException(
                f"A filter cannot hold {one}. Give it a column of its own first.",
                "INVALID_WHERE_CONDITION",
            )
    if calls_in([condition]):
        # The other conditions come first: they are cheaper, and may be there to guard the calls.
        parts = logic.conjuncts(condition)
        late = [part for part in parts if calls_in([part])]
        plan = where(plan, logic.all_of(part for part in parts if part not in late))
        plan, lowered = scalars(plan, late)
        return filtered(plan, logic.all_of(lowered))
    kept = filter_with_subqueries(plan, condition)
    return kept if condition.is_scalar else _ordered_like(plan, kept)


def is_aggregating(expressions: Iterable[Expr]) -> bool:
    return any(expression.has_aggregate for expression in expressions)


def project(plan: Plan, items: Sequence[Selected]) -> tuple[Plan, list[Field]]:
    """Columns for items whose expressions have been lowered."""
    fields: list[Field] = []
    computed: list[Item] = []
    for expression, names, passed, metadata in items:
        if isinstance(expression, Generated):
            computed += (columns := expression.items(names))
            fields += [Field(attribute) for attribute, _ in columns]
        elif len(names) > 1:
            raise AnalysisException(
                "Only a generator takes several names.", "MULTI_ALIAS_WITHOUT_GENERATOR"
            )
        elif passed and passed.attribute == expression:
            fields.append(passed if passed.name == names[0] else passed.changed(name=names[0]))
        else:
            computed.append(item := named(expression, names[0]))
            fields.append(Field(item[0], passed.qualifier if passed else (), metadata))
    return extended(plan, computed), fields


def generate(plan: Plan, generator: Generator) -> tuple[Plan, Generated]:
    generator = generator.with_columns()
    if isinstance(generator, TableCall):
        plan, lowered = scalars(generator.source(plan), generator.children)
        plan = generator.with_children(tuple(lowered)).over(plan)
    else:
        plan, (array,) = scalars(plan, [generator.array])
        if generator.with_position and array.children:  # Its positions read it too.
            column = named(array)
            plan, array = extended(plan, [column]), column[0]
        arrays = generator.with_children((array,)).arrays()
        plan = Generate(plan, tuple(zip(generator.walked, arrays)))
    return plan, Generated(tuple(generator.outputs()))


def aggregate(
    plan: Plan, keys: Sequence[Expr], sets: GroupingSets | None, outputs: Sequence[Expr]
) -> tuple[Plan, list[Expr], dict[Expr, Expr]]:
    """Group `plan`. Returns the outputs over its result, and each key's and aggregate's column."""
    if is_aggregating(keys):
        raise AnalysisException("A grouping key cannot be an aggregate.", "GROUP_BY_AGGREGATE")
    found = (one for output in outputs if output.has_aggregate for one in output.walk())
    aggregates = list(dict.fromkeys(one for one in found if isinstance(one, Aggregate)))
    local = plan.provides.union(_PLACES)
    for one in aggregates:
        _check_aggregate(one)
        if one.references and one.references.isdisjoint(local):
            raise AnalysisException(
                f"{one} aggregates no column of the rows at hand. Only a subquery in HAVING can "
                "hold an aggregate of the query around it.",
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE",
            )
    inputs = list(dict.fromkeys([*keys, *(part for one in aggregates for part in one.children)]))
    grouped_columns = plan.provides
    spans = {
        key: key.among([other for other in keys if other != key])
        for key in keys
        if isinstance(key, TimeWindow)
    }
    plan, lowered = scalars(plan, [one.substitute(spans) for one in inputs] if spans else inputs)
    value_of = dict(zip(inputs, lowered))

    which = Attribute("set", T.IntegerType(), nullable=False)
    key_items: dict[Expr, Item] = {}
    if sets is None or (not keys and len(sets) == 1):  # The lone empty set always has a row.
        for key in keys:
            key_items[key] = (key, key) if isinstance(key, Attribute) else named(value_of[key])
    else:
        # Each row goes to every grouping set, with nulls for the keys that the set leaves out.
        plan = Generate(plan, ((which, make_array([_int(n) for n in range(len(sets))])),))
        for key in keys:
            present = [any(keys[at] == key for at in one) for one in sets]
            key_items[key] = named(logic.case([(_among(which, present), value_of[key])]))
        key_items[which] = (which, which)
    if are_in_python(aggregates) and not key_items:
        # As in Spark, a Python function is not called for no rows, so there is then no result.
        key_items[which] = named(_int(0))
    results = [named(one.substitute(value_of)) for one in aggregates]
    columns: dict[Expr, Expr] = {key: column for key, (column, _) in key_items.items()}
    columns.update(zip(aggregates, (column for column, _ in results)))

    def rule(expression: Expr) -> Expr | None:
        if isinstance(expression, GroupingMask):
            return _mask(expression, keys, sets, which)
        return columns.get(expression) or raw_bytes.after_grouping(expression, columns)

    plan = group_by(plan, list(key_items.values()), results)
    rewritten = [output.rewrite(rule) for output in outputs]
    for stray in (references_of(rewritten) & grouped_columns) - plan.provides:
        raise AnalysisException(
            f"The column `{stray.name}` is neither a grouping key nor inside an aggregate. Group "
            f"by it, or use any_value({stray.name}).",
            "MISSING_AGGREGATION" if keys else "MISSING_GROUP_BY",
        )
    return plan, rewritten, columns


def with_expressions(items: Sequence[Selected], expressions: Sequence[Expr]) -> list[Selected]:
    return [item._replace(expression=one) for item, one in zip(items, expressions)]


def _check_aggregate(one: Aggregate) -> None:
    if one.needs_window:
        raise AnalysisException(
            f"`{one.function}` needs an OVER clause.", "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE"
        )
    if is_aggregating(one.children):
        raise AnalysisException("An aggregate cannot hold another.", "NESTED_AGGREGATE_FUNCTION")


def _int(number: int) -> Expr:
    return Literal(number, T.IntegerType())


def _among(which: Attribute, chosen: Sequence[bool]) -> Expr:
    return logic.any_of(logic.equal(which, _int(n)) for n, is_in in enumerate(chosen) if is_in)


def _mask(
    mask: GroupingMask, keys: Sequence[Expr], sets: GroupingSets | None, which: Attribute
) -> Expr:
    asked = mask.keys or tuple(dict.fromkeys(keys))
    if sets is None or not set(asked) <= set(keys):
        raise AnalysisException(
            "grouping and grouping_id take the keys of a rollup, a cube or grouping sets.",
            "UNSUPPORTED_GROUPING_EXPRESSION" if sets is None else "GROUPING_COLUMN_MISMATCH",
        )
    values = []
    for one in sets:
        present = {keys[at] for at in one}
        bits = sum((key not in present) << place for place, key in enumerate(reversed(asked)))
        values.append(Literal(bits, mask.type))
    earlier = [(logic.equal(which, _int(n)), value) for n, value in enumerate(values[:-1])]
    return logic.case(earlier, values[-1]) if earlier else values[-1]


def _ordered_like(source: Plan, joined: Plan) -> Plan:
    """A subquery is a filter or a column to its user, so its join must not undo an earlier sort."""
    while isinstance(source, Evaluate | Extend | Project | Filter | Limit | Numbered):
        source = source.child
    if isinstance(source, Sort) and references_of(source.expressions) <= joined.provides:
        return replace(source, child=joined)
    return joined


def _number(plan: Plan, expressions: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    if all(one.references.isdisjoint(_PLACES) for one in expressions):
        return plan, list(expressions)
    seeds = {draw: seed for one in expressions for draw, seed in uniform_draws(one)}
    bound: dict[Expr, Attribute] = {draw: named(draw, "rand")[0] for draw in seeds}
    draws = tuple(zip(bound.values(), seeds.values()))
    plan = Numbered(plan, PARTITION_INDEX.renewed(), ROW_INDEX.renewed(), draws)
    bound |= {PARTITION_INDEX: plan.partition, ROW_INDEX: plan.row}
    return plan, [expression.substitute(bound) for expression in expressions]


def _add_time_window(plan: Plan, expressions: list[Expr]) -> tuple[Plan, list[Expr]]:
    found = {one for e in expressions for one in e.walk() if isinstance(one, TimeWindow)}
    if len(found) > 1:
        raise AnalysisException("One step of a query can have only one time window.")
    for window in found:
        plan, (value,) = scalars(where(plan, window.keeps), [window.spans])
        if isinstance(value.type, T.ArrayType):
            each = Attribute("window", window.type)
            plan, value = Generate(plan, ((each, value),)), each
        expressions = [expression.substitute({window: value}) for expression in expressions]
    return plan, expressions


def _add_windows(plan: Plan, expressions: list[Expr]) -> tuple[Plan, list[Expr]]:
    """Innermost first, with one node for each way of partitioning, and the calls among them."""

    def arrangement(one: Windowed) -> object:
        is_python = isinstance(one.function, PythonAggregate)
        return one.partition, one.order if is_python else None

    while True:
        plan, expressions = evaluate_calls(plan, expressions)
        found = [one for e in expressions for one in e.walk() if isinstance(one, Windowed)]
        ready = [one for one in dict.fromkeys(found) if all(c.is_scalar for c in one.children)]
        if not ready:
            return plan, expressions
        items = {one: named(one) for one in ready}
        for shared in dict.fromkeys(map(arrangement, ready)):
            plan = Window(plan, tuple(items[one] for one in ready if arrangement(one) == shared))
        columns = {one: column for one, (column, _) in items.items()}
        expressions = [expression.substitute(columns) for expression in expressions]


def _require_scalar(expression: Expr) -> None:
    for one in () if expression.is_scalar else expression.walk():
        if isinstance(one, Generator):
            raise misplaced_generator()
        if isinstance(one, TableArgument):
            raise AnalysisException(
                "Only a Python table function takes a table as an argument.",
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_TABLE_ARGUMENT",
            )
        if isinstance(one, Aggregate):
            _check_aggregate(one)
        if isinstance(one, Aggregate | GroupingMask):
            raise AnalysisException(
                "An aggregate or grouping function cannot be used here.",
                "UNSUPPORTED_EXPR_FOR_OPERATOR",
            )
