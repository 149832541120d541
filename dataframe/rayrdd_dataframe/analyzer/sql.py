"""SQL queries, through the same operators as DataFrame calls."""

from collections.abc import Sequence
from dataclasses import replace

from rayrdd_dataframe import queries, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import combining, operators, reshaping, selection
from rayrdd_dataframe.analyzer.recursion import recursive_table
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.resolver import Context, Resolver, Selected, sort_key_of
from rayrdd_dataframe.approximate.questions import approximated
from rayrdd_dataframe.builtin_sources import Range, Values
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.expressions import Attribute, Expr, SortKey, references_of
from rayrdd_dataframe.functions import options, time_windows
from rayrdd_dataframe.functions.coercion import unify
from rayrdd_dataframe.functions.generators import Generator
from rayrdd_dataframe.plan import Broadcast, Filter, extended
from rayrdd_storage.access import masked

BROADCAST_HINTS = ("broadcast", "broadcastjoin", "mapjoin")


def analyze(
    query: queries.Query, context: Context, small: frozenset[str] = frozenset()
) -> Relation:
    """`small` holds the lower-case names of the tables that a hint wants broadcast."""
    match query:
        case queries.Table(parts):
            cte = context.ctes.get(parts[0].lower()) if len(parts) == 1 else None
            relation = (cte or context.table(parts)).renewed()
            return _named(relation, parts if cte else context.qualifier(parts), small)
        case queries.Aliased(inner, name, columns):
            relation = analyze(inner, context, small)
            relation = operators.renamed(relation, columns) if columns else relation
            return _named(relation, (name,) if name else (), small)
        case queries.Join():
            return _join(query, context, small)
        case queries.LateralView(source, call, outer, name, columns):
            relation = analyze(source, context, small)
            generator = Resolver(relation, context).resolve(call)
            if outer and isinstance(generator, Generator):
                generator = replace(generator, outer=True)
            return operators.lateral_view(relation, generator, columns, *filter(None, [name]))
        case queries.Values(rows):
            return _values(rows, context)
        case queries.TableFunction(call):
            return _table_function(call, context)
        case queries.Select():
            return _select(query, context)
        case queries.SetOperation(operator, left, right, keep_repeats):
            sides = analyze(left, context), analyze(right, context)
            return combining.set_operation(operator, *sides, keep_repeats)
        case queries.Arranged(inner, arrangement):
            relation = analyze(inner, context)
            items = Resolver(relation, context).select([syntax.Star()])
            order = _order(arrangement, items, Resolver(relation, context, reaches_back=True))
            return _arrange(relation, arrangement, order, context)
        case queries.Approximate(inner, tolerance):
            return approximated(analyze(inner, context), tolerance)
        case queries.Pivot(source):
            return reshaping.pivot_clause(analyze(source, context, small), query, context)
        case queries.Unpivot(source):
            return reshaping.unpivot_clause(analyze(source, context, small), query, context)
        case queries.Sampled(source, fraction, seed):
            draw = syntax.Call("rand", (seed,) if seed else ())
            is_drawn = syntax.Call("<", (draw, syntax.Constant(fraction)))
            return operators.filter_rows(analyze(source, context, small), is_drawn, context)
        case queries.With(tables, inner, levels):
            for at, table in enumerate(tables):
                found = (
                    recursive_table(table, levels[at], context)
                    if levels
                    else analyze(table, context)
                )
                context = replace(context, ctes={**context.ctes, str(table.name).lower(): found})
            return analyze(inner, context)
    raise unsupported(f"the SQL construct {type(query).__name__}")


def one_row() -> Relation:
    return Relation.of(Values(T.StructType([]), [[]]))


def whole_number(node: syntax.Node, context: Context) -> int:
    value = Resolver(one_row(), context).resolve(node)
    is_whole = options.is_constant(value) and isinstance(value.type, T.IntegralType)
    if not is_whole or (number := options.value_of(value)) is None:
        raise AnalysisException(
            "A limit, an offset or a bound of range must be a constant whole number.",
            "INVALID_LIMIT_LIKE_EXPRESSION.IS_UNFOLDABLE",
        )
    return int(number)


def apply_hint(
    relation: Relation, name: str, arguments: Sequence[syntax.Node], context: Context
) -> Relation:
    """Hints about partitions are obeyed. Those that pick a join's algorithm change no answer."""
    kinds = {"coalesce": "coalesce", "repartition": "hash", "repartition_by_range": "range"}
    if name.lower() not in kinds:
        return relation
    count, keys = None, list(arguments)
    if keys and isinstance(keys[0], syntax.Constant):
        count = whole_number(keys.pop(0), context)
    kind = kinds[name.lower()] if keys or name.lower() == "coalesce" else "even"
    return operators.repartition(relation, kind, count, keys, context)


def _named(relation: Relation, parts: Sequence[str], small: frozenset[str]) -> Relation:
    if parts and parts[-1].lower() in small:
        relation = relation.then(Broadcast(relation.plan))
    # The name may be the URL of some files, and errors quote it.
    return relation.qualified(*map(masked, parts))


def _join(query: queries.Join, context: Context, small: frozenset[str]) -> Relation:
    left = analyze(query.left, context, small)
    inside = replace(context, outer=Resolver(left, context)) if query.lateral else context
    right = analyze(query.right, inside, small)
    using = query.using
    if query.natural:
        theirs = {name.lower() for name in right.names}
        using = tuple(name for name in left.names if name.lower() in theirs)
    return combining.join(left, right, query.kind, query.on, using, context)


def _values(rows: Sequence[Sequence[syntax.Node]], context: Context) -> Relation:
    if len(set(map(len, rows))) > 1:
        raise AnalysisException(
            "These rows differ in length.", "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH"
        )
    resolver = Resolver(one_row(), replace(context, outer=None))
    columns = [unify([resolver.resolve(cell) for cell in column]) for column in zip(*rows)]
    if any(cell.references or not cell.is_scalar for column in columns for cell in column):
        raise AnalysisException(
            "VALUES takes constants alone.",
            "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE",
        )
    names = [
        cell.names[0] if isinstance(cell, syntax.Alias) else f"col{at}"
        for at, cell in enumerate(rows[0], 1)
    ]
    fields = [
        T.StructField(name, column[0].type, any(cell.nullable for cell in column))
        for name, column in zip(names, columns)
    ]
    return Relation.of(Values(T.StructType(fields), list(zip(*columns))))


def _table_function(call: syntax.Call, context: Context) -> Relation:
    if defined := context.table_function(call, context):
        return defined
    if call.name != "range":
        source = one_row()
        return operators.lateral_view(source, Resolver(source, context).resolve(call), ())
    numbers = [whole_number(argument, context) for argument in call.arguments]
    if not 1 <= len(numbers) <= 4 or 0 in numbers[2:]:
        raise AnalysisException(
            "range takes a start, an end, a step and a width.", "WRONG_NUM_ARGS"
        )
    return Relation.of(
        Range(range(*numbers[:3]), (numbers[3:] or [context.default_parallelism])[0])
    )


def _select(query: queries.Select, context: Context) -> Relation:
    hinted = (one for hint in query.hints if hint.name in BROADCAST_HINTS for one in hint.arguments)
    small = frozenset(one.parts[-1].lower() for one in hinted if isinstance(one, syntax.Name))
    source = analyze(query.source, context, small) if query.source else one_row()
    plan = source.plan
    if query.where:
        plan = selection.where(plan, Resolver(source, context).condition(query.where))

    # A time window among the keys goes by its function's name.
    aliases: dict[str, list[Expr]] = {
        key.name: [Resolver(source, context).resolve(key)]
        for key in (query.grouping.keys if query.grouping else ())
        if isinstance(key, syntax.Call) and key.name in time_windows.NAMES
    }
    items = Resolver(source, context, aliases={n: [*e] for n, e in aliases.items()}).select(
        query.items
    )
    for item in (item for item in items if not isinstance(item.expression, Generator)):
        aliases.setdefault(item.names[0].lower(), []).append(item.expression)
    keys = _grouping_keys(query.grouping, items, Resolver(source, context, aliases=aliases))
    after = Resolver(source, context, aliases=aliases, prefers_aliases=True)
    # In HAVING, a grouping column comes before an alias of its name.
    shadowed = {column.name.lower() for column in references_of(keys) if column in keys}
    lent: dict[Expr, Attribute] = {}
    visible = {name: values for name, values in aliases.items() if name not in shadowed}
    for_having = replace(after, aliases=visible, lent=lent)
    conditions = [
        resolver.condition(node) if node else None
        for resolver, node in ((for_having, query.having), (after, query.qualify))
    ]
    is_late = any(isinstance(item.expression, Generator) for item in items)
    order = [] if is_late else _order(query.arrangement, items, after)

    # Every expression that the later clauses need goes through grouping and windows together.
    present = [one for one in conditions if one]
    wanted = [*(item.expression for item in items), *(key.expression for key in order), *present]
    now = {one: one for one in (*wanted, *lent)}
    if is_grouped := query.grouping or query.having or selection.is_aggregating(wanted):
        sets = query.grouping.sets if query.grouping else None
        plan, outputs, _ = selection.aggregate(plan, keys, sets, list(now))
        now = dict(zip(now, outputs))
    having, qualify = conditions
    if having:
        plan, values = selection.scalars(plan, [now[one] for one in lent])
        plan = selection.where(extended(plan, list(zip(lent.values(), values))), now[having])
        wanted.remove(having)
    plan, lowered = selection.lower(plan, [now[one] for one in wanted])
    now = dict(zip(wanted, lowered))
    plan = Filter(plan, now[qualify]) if qualify else plan

    items = selection.with_expressions(items, lowered)
    earlier = None if is_grouped else source
    result = source.then(*selection.project(plan, items), earlier=earlier, aggregation=None)
    if is_late:
        fields = Resolver(result, context).select([syntax.Star()])
        reach = Resolver(replace(result, earlier=source), context, reaches_back=True)
        order = _order(query.arrangement, fields, reach)
    else:
        columns = dict(zip(lowered, result.attributes))
        order = [key.on(now[key.expression].substitute(columns)) for key in order]
    if query.distinct:
        result = operators.distinct(result)
    for stray in references_of(key.expression for key in order) - result.plan.provides:
        if query.distinct or is_late:
            raise result.unresolved([stray.name])
    result = _arrange(result, query.arrangement, order, context)
    for hint in query.hints:
        result = apply_hint(result, hint.name, hint.arguments, context)
    return result


def _grouping_keys(
    grouping: queries.Grouping | None, items: Sequence[Selected], resolver: Resolver
) -> list[Expr]:
    if grouping is None:
        return []
    if grouping.all:
        return [item.expression for item in items if not item.expression.has_aggregate]
    return [_by_position(key, items, "GROUP") or resolver.resolve(key) for key in grouping.keys]


def _order(
    arrangement: queries.Arrangement, items: Sequence[Selected], resolver: Resolver
) -> list[SortKey]:
    keys = []
    for order in arrangement.order or arrangement.sort_within:
        node = order.child
        is_all = isinstance(node, syntax.Name) and [part.lower() for part in node.parts] == ["all"]
        if is_all and "all" not in map(str.lower, (*resolver.relation.names, *resolver.aliases)):
            values = [item.expression for item in items]
        else:
            values = [_by_position(node, items, "ORDER") or resolver.resolve(node)]
        keys += [sort_key_of(value, order) for value in values]
    return keys


def _by_position(node: syntax.Node, items: Sequence[Selected], clause: str) -> Expr | None:
    if not isinstance(node, syntax.Constant) or not isinstance(node.type, T.IntegerType):
        return None
    if not 1 <= node.value <= len(items):
        raise AnalysisException(
            f"{clause} BY {node.value} is outside the {len(items)} selected columns.",
            f"{clause}_BY_POS_OUT_OF_RANGE",
        )
    return items[int(node.value) - 1].expression


def _arrange(
    relation: Relation, arrangement: queries.Arrangement, order: Sequence[SortKey], context: Context
) -> Relation:
    if arrangement.distribute:
        relation = operators.repartition(relation, "hash", None, arrangement.distribute, context)
    relation = operators.sorted_by(relation, order, within_partitions=not arrangement.order)
    if arrangement.limit or arrangement.offset:
        count = whole_number(arrangement.limit, context) if arrangement.limit else None
        offset = whole_number(arrangement.offset, context) if arrangement.offset else 0
        relation = operators.limit(relation, count, offset)
    return relation
