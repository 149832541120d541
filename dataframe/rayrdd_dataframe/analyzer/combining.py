"""Joins and set operations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import takewhile

from rayrdd_dataframe import logic, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import by_name, operators, selection
from rayrdd_dataframe.analyzer.decorrelation import join_correlated, join_subqueries
from rayrdd_dataframe.analyzer.pending import Membership, Subquery
from rayrdd_dataframe.analyzer.python_steps import call_for_each_row, calls_in, evaluate_on_side
from rayrdd_dataframe.analyzer.relation import Field, Relation, Twin
from rayrdd_dataframe.analyzer.resolver import Context, Resolver
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.expressions import (
    NULL,
    PARTITION_INDEX,
    ROW_INDEX,
    Aggregate,
    Attribute,
    Expr,
    Literal,
    call,
)
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import common_type
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.origins import INPUT_FILE
from rayrdd_dataframe.plan import (
    Evaluate,
    Extend,
    Generate,
    GroupBy,
    Item,
    Join,
    Plan,
    Project,
    Union,
    extended,
    named,
    passing,
)
from rayrdd_dataframe.queries import JoinKind, SetOperator


def join(
    left: Relation,
    right: Relation,
    kind: JoinKind,
    on: syntax.Node | None,
    using: Sequence[str],
    context: Context,
) -> Relation:
    """`right` may refer to `left`'s columns, as a LATERAL subquery does."""
    right, twins = _apart_from(left, right)
    both = left.then(
        Join(left.plan, right.plan),
        left.fields + right.fields,
        hidden=left.hidden + right.hidden,
        scanned=left.origins + right.origins,
        earlier=None,
        aggregation=None,
        twins={**right.twins, **left.twins, **twins},
        ancestors=left.lineage | right.lineage,
        depth=max(left.depth, right.depth) + 1,
    )
    pairs = [(_key(left, name, "left"), _key(right, name, "right")) for name in using]
    condition = logic.all_of(apply("=", a.attribute, b.attribute) for a, b in pairs)
    if on is not None:
        condition = Resolver(both, context).condition(on)
    plan = _join_plans(left.plan, right.plan, kind, condition)

    lefts = _nullable(left, kind in ("right", "full"))
    rights = _nullable(right, kind in ("left", "full"))
    if kind in ("semi", "anti"):
        rights = replace(right, fields=(), hidden=())
    now = {one.attribute: one for one in lefts.fields + rights.fields}
    keys = [now[one.attribute] for pair in pairs for one in pair if one.attribute in now]
    merged = [now[pair[kind == "right"].attribute] for pair in pairs]
    if kind == "full":
        values = [
            apply("coalesce", *(now[one.attribute].attribute for one in pair)) for pair in pairs
        ]
        items = [named(value, pair[0].name) for value, pair in zip(values, pairs)]
        plan, merged = extended(plan, items), [Field(column) for column, _ in items]
    rest = [one for one in lefts.fields + rights.fields if one not in keys]
    hidden = (*keys, *lefts.hidden, *rights.hidden)
    scanned = lefts.origins + rights.origins
    return both.then(plan, [*merged, *rest], hidden=hidden, scanned=scanned, earlier=None)


def as_subquery(inner: Relation, context: Context) -> Relation:
    """`inner` with attributes apart from the outer query's, which may be the same DataFrame."""
    if context.outer is None:
        return inner
    apart, twins = _apart_from(context.outer.relation, inner)
    own = {id: twin._replace(left_frames=frozenset()) for id, twin in twins.items()}
    return apart.then(apart.plan, apart.fields, earlier=None, twins={**inner.twins, **own})


def side_by_side(left: Relation, right: Relation) -> Relation:
    """The columns of both, where they differ only in what they have computed from one plan."""
    ours = [left.plan]
    while isinstance(last := ours[-1], Extend | Evaluate):
        ours.append(last.child)
    steps, base = [], right.plan
    while isinstance(base, Extend | Evaluate) and base not in ours:
        steps.append(base)
        base = base.child
    if base not in ours:
        raise AnalysisException(
            "zip needs two selections from one DataFrame.", "ZIP_PLANS_NOT_MERGEABLE"
        )
    plan = reduce(lambda below, step: step.with_children([below]), reversed(steps), left.plan)
    return left.then(plan, left.fields + right.fields, ancestors=left.lineage | right.lineage)


def set_operation(
    operator: SetOperator, left: Relation, right: Relation, keep_repeats: bool
) -> Relation:
    if len(left.fields) != len(right.fields):
        raise AnalysisException(
            f"{operator.upper()} needs equally many columns, but the sides have "
            f"{len(left.fields)} and {len(right.fields)}.",
            "NUM_COLUMNS_MISMATCH",
        )
    return _combine(operator, left, right, list(zip(left.fields, right.attributes)), keep_repeats)


def union_by_name(left: Relation, right: Relation, allow_missing: bool) -> Relation:
    lefts, rights = ({one.name.lower(): one for one in side.fields} for side in (left, right))
    if len(lefts) < len(left.fields) or len(rights) < len(right.fields):
        raise AnalysisException("unionByName needs distinct column names.", "COLUMN_ALREADY_EXISTS")
    if not allow_missing and (odd := lefts.keys() ^ rights.keys()):
        raise AnalysisException(
            f"Only one side has {', '.join(sorted(odd))}. Pass allowMissingColumns=True for nulls.",
            "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
        )
    fields, values = [], []
    for name in lefts | rights:
        own, other = lefts.get(name), rights[name].attribute if name in rights else NULL
        value: Expr = own.attribute if own else NULL
        shape = by_name.shape(value.type, other.type, allow_missing)
        if own is None or (value := by_name.arranged(value, shape)) != own.attribute:
            item = named(value, (own or rights[name]).name)
            left, own = left.then(extended(left.plan, [item])), Field(item[0])
        fields.append(own)
        values.append(by_name.arranged(other, shape))
    return _combine("union", left, right, list(zip(fields, values)), keep_repeats=True)


def _combine(
    operator: SetOperator,
    left: Relation,
    right: Relation,
    pairs: Sequence[tuple[Field, Expr]],
    keep_repeats: bool,
) -> Relation:
    fields: list[Field] = []
    sides: tuple[list[Item], list[Item]] = ([], [])
    for position, (one, other) in enumerate(pairs, 1):
        if (kind := common_type([one.attribute.type, other.type])) is None:
            raise AnalysisException(
                f"Column {position} is {T.sql_name(one.attribute.type)} on one side of "
                f"{operator.upper()}, and {T.sql_name(other.type)} on the other.",
                "INCOMPATIBLE_COLUMN_TYPE",
            )
        for side, value in zip(sides, (one.attribute, other)):
            side.append(named(cast(value, kind)))
        nullable = one.attribute.nullable or (other.nullable and operator == "union")
        # The first side's attribute, where it can be, so that `df.name` still finds the column.
        is_kept = kind == one.attribute.type and all(one.attribute != f.attribute for f in fields)
        attribute = (
            replace(one.attribute, nullable=nullable)
            if is_kept
            else Attribute(one.name, kind, nullable)
        )
        fields.append(one._replace(attribute=attribute))
    columns = tuple(one.attribute for one in fields)
    plan: Plan
    scanned: tuple[Field, ...] = ()
    if operator == "union":
        if left.input_files or right.input_files:
            scanned = (Field(Attribute("input file", INPUT_FILE)),)
            columns += (scanned[0].attribute,)
            for side, files in zip(sides, (left.input_files, right.input_files)):
                side.append(named(files[0] if len(files) == 1 else Literal(None, INPUT_FILE)))
        plan = Union(
            (Project(left.plan, tuple(sides[0])), Project(right.plan, tuple(sides[1]))), columns
        )
    elif keep_repeats:
        plan = _counted(operator, (left.plan, right.plan), sides, columns)
    else:
        ours = Project(left.plan, tuple(zip(columns, (value for _, value in sides[0]))))
        theirs = Project(right.plan, tuple(sides[1]))
        condition = logic.all_of(map(logic.same, columns, theirs.output))
        plan = Join(ours, theirs, "semi" if operator == "intersect" else "anti", condition)
    depth = max(left.depth, right.depth) + 1
    result = left.then(plan, fields, scanned=scanned, earlier=None, aggregation=None, depth=depth)
    return result if keep_repeats else operators.distinct(result)


def _counted(
    operator: SetOperator,
    plans: Sequence[Plan],
    sides: Sequence[list[Item]],
    columns: tuple[Attribute, ...],
) -> Plan:
    """INTERSECT ALL and EXCEPT ALL: count each row on both sides, and repeat it accordingly."""
    long = T.LongType()
    tallies = (Attribute("left", long, False), Attribute("right", long, False))
    inputs = tuple(
        Project(plan, (*items, *(named(Literal(int(at == side), long)) for at in (0, 1))))
        for side, (plan, items) in enumerate(zip(plans, sides))
    )
    sums = tuple(named(Aggregate("sum", (tally,), long, merge="sum({0})")) for tally in tallies)
    grouped = GroupBy(Union(inputs, columns + tallies), passing(columns), sums)
    times = "least({0}, {1})" if operator == "intersect" else "{0} - {1}"
    repeats = call("repeats", f"range({times})", T.ArrayType(long), sums[0][0], sums[1][0])
    return Generate(grouped, ((Attribute("repeat", long), repeats),))


def _join_plans(left: Plan, right: Plan, kind: JoinKind, condition: Expr) -> Plan:
    if calls_in([condition]):
        # A call on one side's columns is made for that side's rows, and may then be a key.
        (left, condition) = evaluate_on_side(left, condition)
        (right, condition) = evaluate_on_side(right, condition)
        if calls_in([condition]) and kind != "inner":
            raise AnalysisException(
                f"A Python function in a {kind} join's condition can use only one side's columns.",
                "UNSUPPORTED_FEATURE.PYTHON_UDF_IN_ON_CLAUSE",
            )
    if not _is_plain(condition) and kind == "inner":
        parts = logic.conjuncts(condition)
        # What can fail stays behind whatever the user wrote before it.
        early = [
            *takewhile(_is_plain, parts),
            *(p for p in parts if _is_plain(p) and not p.can_fail),
        ]
        joined = _join_plans(left, right, kind, logic.all_of(early))
        return selection.where(joined, logic.all_of(one for one in parts if one not in early))
    if not _is_plain(condition):
        left, condition = _with_own_subqueries(left, condition)
        right, condition = _with_own_subqueries(right, condition)
        if not _is_plain(condition):
            raise unsupported(
                f"an aggregate, a random value or a subquery on both sides in a {kind} join's ON"
            )
    if right.outer_references.isdisjoint(left.provides):
        return Join(left, right, kind, condition)
    if kind not in ("inner", "left"):
        raise AnalysisException(f"A {kind} join cannot be LATERAL.", "INVALID_LATERAL_JOIN_TYPE")
    called = call_for_each_row(left, right, kind == "left", condition)
    return called or join_correlated(left, right, kind, condition)


def _is_plain(condition: Expr) -> bool:
    return condition.is_scalar and condition.references.isdisjoint([PARTITION_INDEX, ROW_INDEX])


def _with_own_subqueries(side: Plan, condition: Expr) -> tuple[Plan, Expr]:
    """Make columns of the condition's subqueries that need only this side."""
    found = (one for one in condition.walk() if isinstance(one, Subquery | Membership))
    own: list[Expr] = [one for one in found if one.references <= side.provides]
    side, values = join_subqueries(side, own)
    return side, condition.substitute(dict(zip(own, values)))


def _apart_from(left: Relation, right: Relation) -> tuple[Relation, dict[int, Twin]]:
    """`right` with attributes of its own for the columns that it shares with `left`."""
    if left.plan.provides.isdisjoint(right.plan.provides):
        return right, {}
    visible = dict.fromkeys(one.attribute for one in right.fields + right.hidden + right.origins)
    new = {one: one.renewed() if one in left.plan.provides else one for one in visible}

    def renew(fields: Sequence[Field]) -> tuple[Field, ...]:
        return tuple(one.changed(id=new[one.attribute].id) for one in fields)

    plan = Project(right.plan, tuple((copy, one) for one, copy in new.items()))
    twins = {
        one.id: Twin(copy, left.lineage, right.lineage) for one, copy in new.items() if copy != one
    }
    unseen = {"hidden": renew(right.hidden), "scanned": renew(right.origins)}
    return right.then(plan, renew(right.fields), **unseen), twins


def _key(relation: Relation, name: str, side: str) -> Field:
    found = [one for one in relation.fields if one.name.lower() == name.lower()]
    if not found:
        raise AnalysisException(
            f"The join's {side} side has no column `{name}`, only: {', '.join(relation.names)}.",
            "UNRESOLVED_USING_COLUMN_FOR_JOIN",
        )
    return found[0]


def _nullable(relation: Relation, is_padded: bool) -> Relation:
    if not is_padded:
        return relation
    fields, hidden, scanned = (
        tuple(one.changed(nullable=True) for one in some)
        for some in (relation.fields, relation.hidden, relation.origins)
    )
    return replace(relation, fields=fields, hidden=hidden, scanned=scanned)
