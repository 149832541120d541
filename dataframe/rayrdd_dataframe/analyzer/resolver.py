"""From an expression as it was written to a typed one."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple

from rayrdd_dataframe import logic, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import char_columns, frames, raw_bytes
from rayrdd_dataframe.analyzer.constants import constant
from rayrdd_dataframe.analyzer.naming import column_name, over_name, written_name
from rayrdd_dataframe.analyzer.pending import GroupingMask, Membership, Subquery
from rayrdd_dataframe.analyzer.python_steps import Routine, TableArgument, calls_in
from rayrdd_dataframe.analyzer.relation import Field, Relation, has_qualifier
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import (
    TRUE,
    Aggregate,
    Attribute,
    Expr,
    Literal,
    SortKey,
    Windowed,
    references_of,
)
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import ensure, unify
from rayrdd_dataframe.functions.collections import extract, make_struct, zip_arrays
from rayrdd_dataframe.functions.generators import Generator, misplaced_generator
from rayrdd_dataframe.functions.input_files import in_file
from rayrdd_dataframe.functions.lambdas import VARIABLE_NAME, UserLambda
from rayrdd_dataframe.functions.nested_order import ordering_key, require_orderable
from rayrdd_dataframe.functions.registry import FUNCTIONS, Function, lookup
from rayrdd_dataframe.functions.time_names import typed_name
from rayrdd_dataframe.origins import INPUT_FILE
from rayrdd_dataframe.queries import Query
from rayrdd_dataframe.syntax import quoted


class OuterReference(AnalysisException):
    """A DataFrame that raises this can be analyzed only once it is another's subquery."""


@dataclass(frozen=True)
class Context:
    """What surrounds an expression, beyond the relation that it reads."""

    #: Analyzes a subquery's SQL, in the given context.
    analyze: Callable[[Any, "Context"], Relation]
    #: A view or file, by its dotted name.
    table: Callable[[Sequence[str]], Relation]
    default_parallelism: int
    ctes: Mapping[str, Relation] = field(default_factory=dict)
    parameters: Mapping[str | int, syntax.Node] = field(default_factory=dict)
    #: The catalog and database that a table's name leaves out, put before it.
    qualifier: Callable[[Sequence[str]], Sequence[str]] = lambda parts: parts
    #: The rows of a call, if it is of a SQL function of the session's that returns a table.
    table_function: Callable[[syntax.Call, "Context"], Relation | None] = lambda *_: None
    outer: "Resolver | None" = None
    #: The session's own function of a lower-case name, which comes before a built-in one.
    routine: Callable[[str], Function | None] = lambda _: None
    #: The value of the session's variable that a dotted name starts with, and the rest of the name.
    variable: Callable[[Sequence[str]], tuple[Expr, Sequence[str]] | None] = lambda _: None


class Selected(NamedTuple):
    """One item of a select list."""

    expression: Expr
    #: Several for a generator's columns, and none for a generator that keeps its own names.
    names: tuple[str, ...]
    #: The input's column, if the item is just that.
    passed: Field | None = None
    metadata: Mapping[str, Any] | None = None


@dataclass
class Resolver:
    relation: Relation
    context: Context
    #: Whether columns that a projection has dropped are in reach, as for a filter or a sort.
    reaches_back: bool = False
    #: Select items by lower-case name, which count where the relation has no such column.
    aliases: dict[str, list[Expr]] = field(default_factory=dict)
    #: Whether the aliases come first instead, outside aggregates, as in ORDER BY.
    prefers_aliases: bool = False
    #: In HAVING: the aggregates and aliases that its subqueries use, and a column for each.
    lent: dict[Expr, Attribute] | None = None
    #: The parameters of the lambdas around the expression, by lower-case name, innermost first.
    _lambdas: tuple[dict[str, Expr], ...] = ()
    _texts: dict[syntax.Node, str] = field(default_factory=dict)

    def select(self, nodes: Iterable[syntax.Node]) -> list[Selected]:
        """A select list, in which an item can use an earlier alias or a generator's column."""
        nodes = self.expand(nodes)
        items: dict[int, Selected] = {}
        for at, node in enumerate(nodes):
            try:
                items[at] = items.get(at) or self._announced(node)
            except AnalysisException:
                if not (ahead := dict(self._generators(nodes, at + 1))):
                    raise
                items |= ahead | {at: self._announced(node)}
        return [items[at] for at in range(len(nodes))]

    def _announced(self, node: syntax.Node) -> Selected:
        """The item, whose names the others can use from now on."""
        item = self._selected(node)
        values = [(name, item.expression) for name in item.names if isinstance(node, syntax.Alias)]
        if isinstance(item.expression, Generator):
            item = item._replace(expression=(generator := item.expression.with_columns()))
            values = generator.outputs()
            values = [(name, one) for name, (_, one) in zip(item.names, values)] or values
        for name, value in values:
            self.aliases.setdefault(name.lower(), []).append(value)
        return item

    def _generators(
        self, nodes: Sequence[syntax.Node], start: int
    ) -> Iterator[tuple[int, Selected]]:
        for at, node in enumerate(nodes[start:], start):
            with contextlib.suppress(AnalysisException):
                if isinstance(self.resolve(node), Generator):
                    yield at, self._announced(node)

    def condition(self, node: syntax.Node) -> Expr:
        resolved = self.resolve(node)
        if not isinstance(resolved.type, T.BooleanType | T.NullType | T.StringType):
            raise AnalysisException(
                f"The condition {written_name(node)} is {T.sql_name(resolved.type)}, not BOOLEAN.",
                "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN",
            )
        return ensure(resolved, T.BooleanType())

    def sort_key(self, node: syntax.Node) -> SortKey:
        order = node if isinstance(node, syntax.Order) else syntax.Order(node)
        return sort_key_of(self.resolve(order.child), order)

    def expand(self, nodes: Iterable[syntax.Node]) -> list[syntax.Node]:
        """`nodes` with each star written out."""
        expanded: list[syntax.Node] = []
        for node in nodes:
            if isinstance(node, syntax.Star):
                expanded += self._star(node)
            else:
                expanded += node.items if isinstance(node, syntax.Several) else [node]
        return expanded

    def resolve(self, node: syntax.Node) -> Expr:
        match node:
            case _Resolved(one):
                return one.attribute
            case syntax.Name():
                return self._name(node)
            case syntax.Bound():
                return self._bound(node).attribute
            case syntax.Constant():
                return constant(node)
            case syntax.Parameter(key):
                if key not in self.context.parameters:
                    raise AnalysisException(
                        f"No value is given for {key!r}.", "UNBOUND_SQL_PARAMETER"
                    )
                self._texts[node] = written_name(self.context.parameters[key])
                return self.resolve(self.context.parameters[key])
            case syntax.Call():
                return self._call(node)
            case syntax.Lambda(parameters):
                return UserLambda(len(parameters), len(self._lambdas), partial(self._body, node))
            case syntax.Cast(child, kind, lenient):
                value = self.resolve(child)
                if kind == T.BinaryType():
                    (value,) = raw_bytes.restored("binary", [value], self.relation)
                return cast(value, kind, lenient=lenient)
            case syntax.Extract(child, key):
                container, part = self.resolve(child), self.resolve(key)
                if isinstance(container, Generator):
                    raise misplaced_generator()
                if isinstance(part.type, T.StringType) and isinstance(
                    container.type, T.StructType | T.ArrayType
                ):
                    self._texts[node] = f"{self._text(child)}.{self._text(key)}"
                return extract(container, part)
            case syntax.Alias(child):
                return self.resolve(child)
            case syntax.Outer(child):
                if self.context.outer is None:
                    raise OuterReference("A column marked outer() needs a query around this one.")
                return self.context.outer.resolve(child)
            case syntax.Over():
                return self._over(node)
            case syntax.Subquery():
                return self._subquery(node)
            case syntax.Table():
                return self._table(node)
        raise AnalysisException(
            f"{written_name(node)} cannot be used here.", "INVALID_USAGE_OF_STAR_OR_REGEX"
        )

    def _text(self, node: syntax.Node) -> str:
        return written_name(node, self._texts)

    def _selected(self, node: syntax.Node) -> Selected:
        expression = self.resolve(node)
        name = node.field.name if isinstance(node, _Resolved) else column_name(node, self._texts)
        source = self._field_of(node.child if isinstance(node, syntax.Alias) else node)
        metadata = source.metadata if source else None
        if isinstance(node, syntax.Alias):
            own = metadata if node.metadata is None else node.metadata
            return Selected(expression, node.names, None, own)
        if isinstance(expression, Generator):
            return Selected(expression, ())
        return Selected(expression, (name,), source, metadata)

    def _field_of(self, node: syntax.Node) -> Field | None:
        match node:
            case _Resolved(one):
                return one
            case syntax.Bound():
                return self._bound(node)
            case syntax.Name(parts) if (found := self.relation.find(parts)) and not found[1]:
                return found[0]
        return None

    def _metadata_of(self, value: Expr) -> Mapping[str, Any]:
        """That of the column which `value` is, here or in a query around this one."""
        for one in (one for relation in self._reachable() for one in relation.fields):
            if one.attribute == value:
                return one.metadata or {}
        return self.context.outer._metadata_of(value) if self.context.outer else {}

    def _reachable(self) -> Iterable[Relation]:
        return self.relation.with_earlier() if self.reaches_back else [self.relation]

    def _name(self, node: syntax.Name) -> Expr:
        first, *rest = node.parts
        root = next((one[first.lower()] for one in self._lambdas if first.lower() in one), None)
        if root is not None:
            self._texts[node] = ".".join([VARIABLE_NAME, *rest])
        elif found := self._look_up(node.parts) or self.context.variable(node.parts):
            root, rest = found[0], list(found[1])
            self._texts[node] = ".".join(node.parts[-len(rest) - 1 :])
        elif (first.lower(), rest) == ("user", []):
            root, self._texts[node] = lookup("current_user")(), "current_user()"
        else:
            raise self.relation.unresolved(node.parts)
        return reduce(extract, [Literal(part, T.StringType()) for part in rest], root)

    def _body(self, node: syntax.Lambda, *values: Expr) -> Expr:
        scope = dict(zip(map(str.lower, node.parameters), values))
        if len(scope) < len(node.parameters):
            raise AnalysisException(
                "Two parameters of this lambda have one name.",
                "INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES",
            )
        body = replace(self, _lambdas=(scope, *self._lambdas)).resolve(node.body)
        if any(isinstance(one, Subquery | Membership) for one in body.walk()):
            raise AnalysisException(
                "A lambda cannot hold a subquery.",
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION",
            )
        if any(not set(values).isdisjoint(one.walk()) for one in calls_in([body])):
            raise AnalysisException(
                "A Python function cannot be given a lambda's parameter. Give it the whole array.",
                "UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_PYTHON_UDF",
            )
        return body

    def _look_up(self, parts: Sequence[str]) -> tuple[Expr, Sequence[str]] | None:
        aliased = list(dict.fromkeys(self.aliases.get(parts[0].lower(), ())))
        if not (aliased and self.prefers_aliases and len(parts) == 1):
            for relation in self._reachable():
                if found := relation.find(parts):
                    return found[0].attribute, found[1]
        if len(aliased) > 1:
            raise AnalysisException(f"{quoted(parts[0])} is ambiguous.", "AMBIGUOUS_REFERENCE")
        if aliased:
            return aliased[0], parts[1:]
        outer = self.context.outer
        if not outer or not (beyond := outer._look_up(parts)):
            return None
        return (outer._lend(beyond[0]) if beyond[0].children else beyond[0]), beyond[1]

    def _lend(self, value: Expr) -> Expr:
        if self.lent is None:
            return value
        return self.lent.setdefault(value, Attribute("outer", value.type, value.nullable))

    def _bound(self, node: syntax.Bound) -> Field:
        for relation in self._reachable():
            if found := relation.find_bound(node):
                return found
        raise AnalysisException(
            f"The column {node.name} belongs to a DataFrame that is not part of this one, or has "
            f"been replaced since. The columns here are: {', '.join(self.relation.names)}.",
            "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT",
        )

    def _star(self, star: syntax.Star) -> list[syntax.Node]:
        relation, lowered = self.relation, [part.lower() for part in star.qualifier]
        visible = relation.hidden + relation.fields if lowered else relation.fields
        fields = [one for one in visible if has_qualifier(one, lowered)]
        if lowered:  # A merged key is among both.
            fields = list({one.attribute: one for one in fields}.values())
        if fields or not lowered:
            excluded = set(map(self.resolve, star.excluded))
            if not excluded <= set(relation.attributes):
                raise AnalysisException(
                    "EXCEPT can leave out only whole columns.", "NOT_IMPLEMENTED"
                )
            return [_Resolved(one) for one in fields if one.attribute not in excluded]
        found = self._look_up(star.qualifier)
        kind = self._name(syntax.Name(star.qualifier)).type if found else None
        if not isinstance(kind, T.StructType):
            raise AnalysisException(
                f"{quoted(*star.qualifier)}.* names no table or struct here.",
                "CANNOT_RESOLVE_STAR_EXPAND",
            )
        left_out = {one.parts[-1].lower() for one in star.excluded}
        names = [name for name in kind.names if name.lower() not in left_out]
        return [syntax.Name((*star.qualifier, name)) for name in names]

    def _call(self, node: syntax.Call) -> Expr:
        if self.prefers_aliases:
            try:
                plain = replace(self, prefers_aliases=False)
                if aggregated := plain._own_aggregates(node):
                    return aggregated
            except AnalysisException:
                pass  # It is tried again below, with the aliases.
        result, own = self._apply(node)
        return self._of_its_query(node, result) if own else result

    def _own_aggregates(self, node: syntax.Call) -> Expr | None:
        result, own = self._apply(node)
        return self._of_its_query(node, result) if own else None

    def _of_its_query(self, node: syntax.Call, aggregate: Expr) -> Expr:
        """An aggregate of nothing but the outer query's columns is that query's."""
        outer = self.context.outer
        if not outer or outer.lent is None or self._is_all_rows(node.arguments):
            return aggregate
        columns = references_of(map(self.resolve, self.expand(node.arguments)))
        is_outer = columns and columns <= outer.relation.plan.provides
        return outer._lend(aggregate) if is_outer else aggregate

    def _apply(self, node: syntax.Call) -> tuple[Expr, set[Expr]]:
        """The call's value, and the aggregates in it that its arguments did not bring."""
        name, written = "" if node.routine else node.name.lower(), node.arguments
        is_count_star = name == "count" and not node.distinct and self._is_all_rows(written)
        nodes = [syntax.Constant(1)] if is_count_star else self.expand(written)
        named = {one.name: self.resolve(one.child) for one in _named_among(nodes)}
        arguments = self._sides_of_self_join(name, nodes) or [
            self.resolve(one) for one in nodes[: len(nodes) - len(named)]
        ]
        if (
            is_count_star
            or len(nodes) != len(written)
            or any(isinstance(one, _Resolved) for one in nodes)
        ):
            self._texts.update({one: one.field.name for one in nodes if isinstance(one, _Resolved)})
            self._texts[node] = self._text(replace(node, arguments=tuple(nodes)))
        arguments = char_columns.aligned(name, arguments, self._metadata_of)
        if own_name := typed_name(name, lambda: list(map(self._text, nodes)), arguments):
            self._texts[node] = own_name
        if name == "struct":
            names = [_field_name(one, f"col{at}") for at, one in enumerate(nodes, 1)]
            return make_struct(names, arguments), set()
        if name == "arrays_zip":
            names = [_field_name(one, str(at)) for at, one in enumerate(nodes)]
            return zip_arrays(names, arguments), set()
        if name in ("grouping", "grouping_id"):
            kind = T.ByteType() if name == "grouping" else T.LongType()
            return GroupingMask(tuple(arguments), kind), set()
        function = node.routine or self.context.routine(name) or lookup(name)
        if isinstance(function, Routine):
            self._texts[node] = self._text(
                replace(node, name=function.name, arguments=tuple(nodes), routine=function)
            )
        if function is FUNCTIONS.get(name):
            arguments = raw_bytes.restored(name, arguments, self.relation)
        if not node.order:
            result = function(*arguments, **named)
            if name in INPUT_FILE.names and function is lookup(name):
                result = in_file(name, result, self.relation.input_files)
        elif function.within_group:
            keys = tuple(map(self.sort_key, node.order))
            result = function.within_group.build(keys, node.distinct, *arguments)
        else:
            raise AnalysisException(
                f"`{name}` does not take WITHIN GROUP.",
                "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
            )
        brought = [*arguments, *named.values()]
        own = aggregates_in([result]) - aggregates_in(brought) if result.has_aggregate else set()
        if node.distinct or node.filter:
            if isinstance(function, Routine):
                own = set()
            if not own:
                raise AnalysisException(
                    f"`{name}` is no built-in aggregate, so it takes neither DISTINCT nor FILTER.",
                    "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                )
            only = [self.condition(node.filter)] if node.filter else []
            changed = {one: restricted(one, node.distinct, only) for one in own}
            result, own = result.substitute(changed), set(changed.values())
        return result, own

    def _is_all_rows(self, counted: Sequence[syntax.Node]) -> bool:
        match counted:
            case [syntax.Star(qualifier) as star] if qualifier:
                if isinstance(self._star(star)[0], _Resolved):
                    raise AnalysisException(
                        f"count({quoted(*qualifier)}.*) is unclear. Use count(*) for all rows, or "
                        "name the columns that must not be null.",
                        "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT",
                    )
            case [syntax.Star() | syntax.Several()]:
                return True
        return False

    def _sides_of_self_join(self, name: str, nodes: Sequence[syntax.Node]) -> list[Expr] | None:
        """`df.k == df.k` across a self join can only mean one of each side."""
        match name, nodes:
            case "=" | "<=>", [syntax.Bound() as left, syntax.Bound() as right]:
                twin = self.relation.twins.get(left.attribute_id)
                if twin and left.attribute_id == right.attribute_id:
                    ids = (left.attribute_id, twin.attribute.id)
                    both: list[Expr] = [one for one in self.relation.attributes if one.id in ids]
                    return both if len(both) == 2 else None
        return None

    def _over(self, node: syntax.Over) -> Expr:
        function, own = (
            self._apply(node.function) if isinstance(node.function, syntax.Call) else (None, set())
        )
        if function is None or not own:
            raise AnalysisException(
                f"{self._text(node.function)} is not an aggregate or a window function.",
                "UNSUPPORTED_EXPR_FOR_WINDOW",
            )
        if isinstance(node.function, syntax.Call) and node.function.distinct:
            raise AnalysisException(
                "A window function cannot be DISTINCT.", "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED"
            )
        partition = tuple(map(self.resolve, node.partition))
        order = tuple(map(self.sort_key, node.order))
        functions = [one for one in own if isinstance(one, Aggregate)]
        order, frame, text = frames.resolve(node, order, functions, self.resolve)
        self._texts[node] = over_name(node, text, self._texts)
        return function.substitute(
            {one: Windowed(one, partition, order, frame) for one in functions}
        )

    def _table(self, node: syntax.Table) -> Expr:
        context = replace(self.context, outer=None)
        is_sql = isinstance(node.query, Query)
        inner = context.analyze(node.query, context) if is_sql else node.query(context)
        resolver = Resolver(inner, context)
        keys = None if node.partition is None else tuple(map(resolver.resolve, node.partition))
        return TableArgument(inner, keys, tuple(map(resolver.sort_key, node.order)))

    def _subquery(self, node: syntax.Subquery) -> Expr:
        aliases = {} if self.lent is None else self.aliases
        outer = Resolver(self.relation, self.context, aliases=aliases, lent=self.lent)
        context = replace(self.context, outer=outer)
        is_sql = isinstance(node.query, Query)
        inner = context.analyze(node.query, context) if is_sql else node.query(context).renewed()
        if node.kind == "exists":
            return Subquery(inner.plan)
        wanted = len(node.values) or 1
        if len(inner.fields) != wanted:
            raise AnalysisException(
                f"This subquery must give {wanted} column(s), but gives {len(inner.fields)}.",
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN"
                if node.kind == "scalar"
                else "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
            )
        if node.kind == "scalar":
            tied = sorted(inner.plan.outer_references, key=lambda column: column.id)
            self._texts[node] = f"scalarsubquery({', '.join(column.name for column in tied)})"
            return Subquery(inner.plan, inner.attributes[0])
        pairs = map(unify, zip(map(self.resolve, node.values), inner.attributes))
        values, columns = zip(*pairs)
        return Membership(values, inner.plan, columns)


@dataclass(frozen=True, eq=False)
class _Resolved(syntax.Node):
    """A column that a star stood for, whose name may be anything, or another's too."""

    field: Field


def sort_key_of(value: Expr, order: syntax.Order) -> SortKey:
    require_orderable(value.type)
    return SortKey(ordering_key(value), order.ascending, order.nulls_first)


def aggregates_in(expressions: Iterable[Expr]) -> set[Expr]:
    roots = (root for root in expressions if root.has_aggregate)
    return {one for root in roots for one in root.walk() if isinstance(one, Aggregate)}


def restricted(aggregate: Expr, distinct: bool, conditions: list[Expr]) -> Expr:
    assert isinstance(aggregate, Aggregate)
    conditions = [*conditions, aggregate.filter] if aggregate.filter else conditions
    only = logic.all_of(conditions) if conditions else None
    if distinct and not aggregate.arguments:  # count(DISTINCT constant)
        aggregate = replace(aggregate, function="count", arguments=(TRUE,))
    return replace(aggregate, distinct=distinct or aggregate.distinct, filter=only)


def _named_among(arguments: Sequence[syntax.Node]) -> list[syntax.Named]:
    named = [one for one in arguments if isinstance(one, syntax.Named)]
    if named != list(arguments[len(arguments) - len(named) :]):
        raise AnalysisException(
            "An argument by position cannot follow one by name.", "UNEXPECTED_POSITIONAL_ARGUMENT"
        )
    if len({one.name for one in named}) < len(named):
        raise AnalysisException(
            "An argument is given twice by its name.",
            "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
        )
    return named


def _field_name(node: syntax.Node, otherwise: str) -> str:
    match node:
        case _Resolved(one):
            return one.name
        case syntax.Name() | syntax.Bound() | syntax.Alias():
            return column_name(node, {})
        case syntax.Extract(key=syntax.Constant(str(name))):
            return name
    return otherwise
