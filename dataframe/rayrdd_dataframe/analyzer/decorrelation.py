"""Subqueries as joins.

The conditions that tie a subquery to its outer row are pulled up to become the join's condition.
Where one cannot pass a node, the subquery is joined below that node to the distinct outer values
(its domain), after which the tie is a plain equality, which can pass anything.
"""

from collections.abc import Sequence
from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.pending import Membership, Subquery
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import (
    FALSE,
    TRUE,
    Aggregate,
    Attribute,
    Call,
    Expr,
    Literal,
    Windowed,
    call,
    references_of,
)
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.plan import (
    Computing,
    Extend,
    Filter,
    GroupBy,
    Join,
    JoinKind,
    Limit,
    Plan,
    Project,
    Sort,
    Union,
    Window,
    extended,
    filtered,
    named,
    passing,
)

Tied = tuple[Plan, list[Expr]]
"""A plan, and the conditions on its columns and the outer row that select that row's result."""


def filter_with_subqueries(plan: Plan, condition: Expr) -> Plan:
    """WHERE. A subquery that stands alone among the conditions is a semi or an anti join."""
    parts = logic.conjuncts(condition)
    plan = filtered(plan, logic.all_of(part for part in parts if part.is_scalar))
    for part in (part for part in parts if not part.is_scalar):
        match part:
            case Subquery(inner, None):
                plan = join_correlated(plan, inner, "semi")
            case Call("not", (Subquery(inner, None),)):
                plan = join_correlated(plan, inner, "anti")
            case Membership() if all(value.is_scalar for value in part.values):
                plan = join_correlated(plan, _matching(part), "semi")
            case Call("not", (Membership() as test,)) if all(one.is_scalar for one in test.values):
                for inner in (_matching(test), *_undecided(test)):
                    plan = join_correlated(plan, inner, "anti")
            case _:
                plan, (value,) = join_subqueries(plan, [part])
                plan = Filter(plan, value)
    return plan


def join_subqueries(plan: Plan, expressions: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """`plan` with a column for each subquery, and the expressions using those instead."""
    done: dict[Expr, Expr] = {}

    def rule(expression: Expr) -> Expr | None:
        nonlocal plan
        if expression.is_scalar:
            return expression
        if isinstance(expression, Membership):
            test = expression.with_children(tuple(one.rewrite(rule) for one in expression.values))
            unknown = logic.any_of(map(Subquery, _undecided(test)))
            branches = [(Subquery(_matching(test)), TRUE), (unknown, Literal(None, test.type))]
            return logic.case(branches, FALSE).rewrite(rule)
        if isinstance(expression, Subquery) and expression not in done:
            plan, done[expression] = _join_one(plan, expression)
        return done.get(expression)

    rewritten = [expression.rewrite(rule) for expression in expressions]
    return plan, rewritten


def join_correlated(outer: Plan, inner: Plan, kind: JoinKind, condition: Expr = TRUE) -> Join:
    inner, ties = _pull_up(inner, outer)
    if kind in ("semi", "anti", "mark") and not references_of(ties) & inner.provides:
        inner = Limit(inner, 1)
    mark = Attribute("exists", T.BooleanType(), nullable=False) if kind == "mark" else None
    return Join(outer, inner, kind, logic.all_of([*ties, condition]), mark)


def _matching(test: Membership) -> Plan:
    return Filter(test.plan, logic.all_of(map(logic.equal, test.columns, test.values)))


def _undecided(test: Membership) -> list[Plan]:
    """Plans that have rows if a null leaves it unknown whether the values are in the subquery."""
    if len(test.values) == 1:
        nullable = [one for one in (*test.columns, *test.values) if one.nullable]
        return [Filter(test.plan, logic.is_null(one)) for one in nullable]
    unknown = logic.is_null(logic.all_of(map(logic.equal, test.columns, test.values)))
    return [Filter(test.plan, unknown)]


def _join_one(outer: Plan, subquery: Subquery) -> tuple[Plan, Expr]:
    if subquery.value is None:
        marked = join_correlated(outer, subquery.plan, "mark")
        assert marked.mark
        return marked, marked.mark
    inner, value = subquery.plan, subquery.value
    core: Plan = inner
    formula: Expr = value
    while isinstance(core, Extend | Project):
        formula = formula.substitute(dict(core.items))
        core = core.child
    if not isinstance(core, GroupBy) or core.keys:
        return _join_at_most_one(outer, inner, value)
    if not core.outer_references:
        return Join(outer, inner), value
    # An outer row that matches nothing gets nulls, where the aggregates of no rows belong.
    grouped, ties = _group_by_ties(core, outer)
    return Join(outer, grouped, "left", logic.all_of(ties)), formula.substitute(_when_empty(core))


def _join_at_most_one(outer: Plan, inner: Plan, value: Attribute) -> tuple[Plan, Expr]:
    first = named(Aggregate("first", (value,), value.type, merge="any_value({0})"))
    count = named(apply("count", Literal(1, T.IntegerType())))
    grouped, ties = _group_by_ties(GroupBy(inner, (), (first, count)), outer)
    too_many = logic.failure("SCALAR_SUBQUERY_TOO_MANY_ROWS", "A subquery gave more than one row.")
    template = f"CASE WHEN {{0}} > 1 THEN {too_many} ELSE {{1}} END"
    only = call("only", template, value.type, count[0], first[0], strict=False, raises=True)
    return Join(outer, grouped, "left", logic.all_of(ties)), only


def _when_empty(plan: GroupBy) -> dict[Expr, Expr]:
    return {
        column: logic.coalesce(column, aggregate.empty)
        for column, aggregate in plan.aggregates
        if isinstance(aggregate, Aggregate) and aggregate.empty is not None
    }


def _pull_up(plan: Plan, outer: Plan) -> Tied:
    """`plan` with no mention of `outer`'s columns, and the conditions that had them."""
    if plan.outer_references.isdisjoint(outer.provides):
        return plan, []
    match plan:
        case Filter(child, condition):
            child, ties = _pull_up(child, outer)
            parts = logic.conjuncts(condition)
            tied = [part for part in parts if part.references & outer.provides]
            return filtered(child, logic.all_of(p for p in parts if p not in tied)), ties + tied
        case Join(left, right, "inner", condition):
            (left, left_ties), (right, right_ties) = _pull_up(left, outer), _pull_up(right, outer)
            joined, ties = _pull_up(filtered(Join(left, right), condition), outer)
            return joined, left_ties + right_ties + ties
        case Join(left, right, "left" | "semi" | "anti" | "mark", condition):
            right, right_ties = _pull_up(right, outer)
            condition = logic.all_of([condition, *right_ties])
            left, ties, values = _bind(*_pull_up(left, outer), condition.references, outer)
            return replace(
                plan, left=left, right=right, condition=condition.substitute(values)
            ), ties
        case GroupBy(keys=()):
            return _one_row_for_each(plan, outer)
        case GroupBy():
            return _group_by_ties(plan, outer)
        case Limit():
            return _limit_for_each(plan, outer)
        case Computing():
            return _compute(plan, outer)
        case Union():
            return _union(plan, outer)
        case Sort(child):
            return _pull_up(child, outer)
    raise unsupported(f"a correlated column under a {type(plan).__name__} in a subquery")


def _bind(
    plan: Plan, ties: list[Expr], wanted: frozenset[Attribute], outer: Plan
) -> tuple[Plan, list[Expr], dict[Expr, Expr]]:
    """Join in the domain of the `wanted` outer columns. Also returns their stand-ins."""
    needed = sorted(wanted & outer.provides, key=lambda attribute: attribute.id)
    if not needed:
        return plan, ties, {}
    keys = tuple((replace(one.renewed(), nullable=True), one) for one in needed)
    values: dict[Expr, Expr] = {one: copy for copy, one in keys}
    local = [tie for tie in ties if tie.references & outer.provides <= wanted]
    condition = logic.all_of(tie.substitute(values) for tie in local)
    joined = Join(plan, GroupBy(outer, keys), "inner", condition)
    kept = [tie for tie in ties if tie not in local]
    return joined, kept + [logic.same(copy, one) for copy, one in keys], values


def _keyed(
    child: Plan, wanted: frozenset[Attribute], outer: Plan
) -> tuple[Plan, list[Expr], dict[Expr, Expr], list[Attribute]]:
    """`child`, tied to the outer row by equalities alone, and the columns on its side of them."""
    child, ties = _pull_up(child, outer)
    loose = [tie for tie in ties if not _sides(tie, outer) and tie.references & child.provides]
    child, ties, values = _bind(child, ties, wanted | references_of(loose), outer)
    items, keyed = [], []
    for tie in ties:
        if sides := _sides(tie, outer):
            items.append(item := named(sides[0]))
            tie = tie.with_children((item[0], sides[1]))
        keyed.append(tie)
    return extended(child, items), keyed, values, [attribute for attribute, _ in items]


def _sides(tie: Expr, outer: Plan) -> tuple[Expr, Expr] | None:
    """The inner and the outer side of an equality that keeps them apart."""
    if isinstance(tie, Call) and tie.name in ("=", "<=>"):
        for inner, outside in (tie.arguments, tie.arguments[::-1]):
            is_inner = inner.references and inner.references.isdisjoint(outer.provides)
            if is_inner and outside.references <= outer.provides:
                return inner, outside
    return None


def _group_by_ties(plan: GroupBy, outer: Plan) -> Tied:
    child, ties, values, keys = _keyed(plan.child, references_of(plan.expressions), outer)
    own, aggregates = (
        tuple((column, value.substitute(values)) for column, value in items)
        for items in (plan.keys, plan.aggregates)
    )
    return GroupBy(child, own + passing(keys), aggregates), ties


def _one_row_for_each(plan: GroupBy, outer: Plan) -> Tied:
    """An aggregate with no keys gives a row even for the outer values that match nothing."""
    renamed = tuple((column.renewed(), value) for column, value in plan.aggregates)
    inner = GroupBy(plan.child, (), renamed)
    grouped, ties = _group_by_ties(inner, outer)
    needed = sorted(references_of(ties) & outer.provides, key=lambda attribute: attribute.id)
    keys = tuple((one.renewed(), one) for one in needed)
    condition = logic.all_of(ties).substitute({one: copy for copy, one in keys})
    joined = Join(GroupBy(outer, keys), grouped, "left", condition)
    filled = _when_empty(inner)
    items = [(old, filled.get(new, new)) for old, (new, _) in zip(plan.output, renamed)]
    return extended(joined, items), [logic.same(copy, one) for copy, one in keys]


def _limit_for_each(plan: Limit, outer: Plan) -> Tied:
    order = plan.child.keys if isinstance(plan.child, Sort) else ()
    child = plan.child.children[0] if order else plan.child
    wanted = references_of(plan.child.expressions if order else ())
    child, ties, values, keys = _keyed(child, wanted, outer)
    numbering = Aggregate("row_number", (), T.LongType(), nullable=False, needs_window=True)
    place = named(Windowed(numbering, tuple(keys), order, None).substitute(values))
    last = 2**62 if plan.count is None else plan.offset + plan.count
    bounds = [
        logic.compare(operator, place[0], Literal(bound, T.LongType()))
        for operator, bound in ((">", plan.offset), ("<=", last))
    ]
    return Filter(Window(child, (place,)), logic.all_of(bounds)), ties


def _compute(plan: Computing, outer: Plan) -> Tied:
    wanted = references_of(plan.expressions)
    keys: list[Attribute] = []
    if isinstance(plan, Window):
        child, ties, values, keys = _keyed(plan.child, wanted, outer)
    else:
        child, ties, values = _bind(*_pull_up(plan.child, outer), wanted, outer)
    items = []
    for column, expression in plan.items:
        value = expression.substitute(values)
        if isinstance(value, Windowed):
            value = replace(value, partition=(*value.partition, *keys))
        items.append((column, value))
    if isinstance(plan, Project):
        tied = (references_of(ties) & child.provides) - plan.provides
        items += passing(sorted(tied, key=lambda attribute: attribute.id))
    return replace(plan, child=child, items=tuple(items)), ties


def _union(plan: Union, outer: Plan) -> Tied:
    wanted = plan.outer_references & outer.provides
    needed = sorted(wanted, key=lambda attribute: attribute.id)
    inputs = []
    for branch in plan.inputs:
        bound, _, values = _bind(*_pull_up(branch, outer), wanted, outer)
        items = passing(branch.output) + tuple(named(values[one]) for one in needed)
        inputs.append(Project(bound, items))
    copies = tuple(one.renewed() for one in needed)
    return Union(tuple(inputs), plan.attributes + copies), list(map(logic.same, copies, needed))
