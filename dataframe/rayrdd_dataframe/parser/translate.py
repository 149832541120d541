"""sqlglot's tree of queries and tables, to `queries`. Whatever is left over raises."""

from dataclasses import replace
from typing import Any

from sqlglot import exp

from rayrdd_dataframe import queries
from rayrdd_dataframe.errors import ParseException, unsupported
from rayrdd_dataframe.parser.windows import Window, write_out
from rayrdd_dataframe.queries import Arrangement, Grouping, JoinKind, Query, SetOperator
from rayrdd_dataframe.syntax import Alias, Call, Name, Node, Order, Star

CLAUSE_ORDER = (
    *("where", "group", "having", "qualify"),
    *("order", "cluster", "distribute", "sort", "limit", "offset"),
)

_SET_OPERATORS: dict[type, SetOperator] = {
    exp.Union: "union",
    exp.Intersect: "intersect",
    exp.Except: "except",
}
_JOIN_KINDS: dict[str, JoinKind] = {
    "LEFT": "left",
    "RIGHT": "right",
    "FULL": "full",
    "SEMI": "semi",
    "ANTI": "anti",
}
_FEATURE_NAMES = {
    "by_name": "UNION BY NAME",
    "laterals": "LATERAL VIEW without FROM",
    "on": "DISTINCT ON",
    "version": "VERSION AS OF and TIMESTAMP AS OF after anything but a table's name",
}


class Finished(exp.Expression):
    """A leaf that is in our own nodes already. `this` is a 1-tuple, which sqlglot leaves alone."""

    arg_types = {"this": True, "names_window": False}  # noqa: RUF012


class _Parts:
    """The arguments of one of sqlglot's nodes, each of which must be taken."""

    def __init__(self, tree: exp.Expr) -> None:
        self._kind = tree.key
        self._left = {key: value for key, value in tree.args.items() if value}
        self.windows: dict[str, Window | str] = {}

    def take(self, key: str, default: Any = None) -> Any:
        return self._left.pop(key, default)

    def finished(self, key: str, default: Any = None) -> Any:
        return _unwrap(self.take(key), self.windows) if key in self._left else default

    def names(self, key: str) -> tuple[str, ...]:
        return tuple(map(_name, self.take(key, ())))

    def close(self) -> None:
        for key in self._left:
            generic = f"{key.strip('_').replace('_', ' ').upper()} in a {self._kind}"
            raise unsupported(_FEATURE_NAMES.get(key, generic))


def translate_query(tree: exp.Expr, in_from: bool = False) -> Query:
    parts = _Parts(tree)
    common_tables = parts.take("with_")
    query: Query
    if isinstance(tree, exp.Select):
        query = _select(parts)
    else:
        query = _aliased(_core(tree, parts), parts, scoped=in_from and _hides_names(tree))
        query = _extended(query, parts)
        arrangement = _arrangement(parts)
        if arrangement != Arrangement():
            query = queries.Arranged(query, arrangement)
    if tolerance := parts.finished("tolerance"):
        query = queries.Approximate(query, tolerance)
    parts.close()
    return _with(common_tables, query) if common_tables else query


def _core(tree: exp.Expr, parts: _Parts) -> Query:
    match tree:
        case exp.Table(this=Finished()) | exp.Lateral(this=Finished()):
            return queries.TableFunction(parts.finished("this"))
        case exp.Table(this=exp.Identifier() | exp.Dot()):
            pieces = (parts.take(key) for key in ("catalog", "db", "this"))
            name = tuple(_name(piece) for piece in pieces if piece)
            if moment := parts.finished("version"):
                past = Call(moment[0], (Name(name), moment[1]))
                return queries.Aliased(queries.TableFunction(past), name[-1])
            return queries.Table(name)
        case exp.Subquery() | exp.Lateral() | exp.Table():
            return translate_query(parts.take("this"))
        case exp.Values():
            return queries.Values(tuple(_row(_unwrap(row)) for row in parts.take("expressions")))
        case exp.SetOperation():
            left, right = (translate_query(parts.take(key)) for key in ("this", "expression"))
            keep_repeats = not parts.take("distinct")
            return queries.SetOperation(_SET_OPERATORS[type(tree)], left, right, keep_repeats)
    raise unsupported(f"{tree.key.upper()} as a source of rows")


def _hides_names(tree: exp.Expr) -> bool:
    """Parentheses around a query hide its tables' names; around a join, they do not."""
    inner = tree
    while isinstance(inner, exp.Subquery | exp.Lateral):
        inner = inner.this
        if not isinstance(inner, exp.Select) and (inner.args.get("joins") or inner.alias):
            return False
    return inner is not tree and not isinstance(inner, exp.Table | Finished)


def _select(parts: _Parts) -> queries.Select:
    parts.windows = parts.finished("windows", {})
    source = None
    if clause := parts.take("from_"):
        from_parts = _Parts(clause)
        source = translate_query(from_parts.take("this"), in_from=True)
        from_parts.close()
    elif parts.take("joins"):
        raise ParseException("A join needs a FROM clause.", "PARSE_SYNTAX_ERROR")
    if distinct := parts.take("distinct"):
        _Parts(distinct).close()
    (items,) = parts.take("expressions")
    return queries.Select(
        items=(Star(),) if isinstance(items, exp.Star) else _unwrap(items, parts.windows),
        source=_extended(source, parts) if source else None,
        where=parts.finished("where"),
        grouping=parts.finished("group"),
        having=parts.finished("having"),
        qualify=parts.finished("qualify"),
        distinct=bool(distinct),
        hints=parts.finished("hint", ()),
        arrangement=_arrangement(parts),
    )


def _extended(source: Query, parts: _Parts) -> Query:
    for join in parts.take("joins", ()):
        source = _join(source, join)
    for view in parts.take("laterals", ()):
        source = _lateral_view(source, view)
    return source


def _join(left: Query, tree: exp.Expr) -> Query:
    parts = _Parts(tree)
    if clause := parts.finished("clause"):
        return _aliased(clause(left), parts, scoped=False)
    right = parts.take("this")
    side, kind = parts.take("side"), parts.take("kind")
    join = queries.Join(
        left,
        translate_query(right, in_from=True),
        _JOIN_KINDS.get(kind) or _JOIN_KINDS.get(side, "inner"),
        on=parts.finished("on"),
        using=parts.names("using"),
        natural=bool(parts.take("method")),
        lateral=isinstance(right, exp.Lateral),
    )
    parts.close()
    return join


def _lateral_view(source: Query, tree: exp.Expr) -> Query:
    parts = _Parts(tree)
    if not parts.take("view"):
        raise ParseException("LATERAL needs a comma or JOIN before it.", "PARSE_SYNTAX_ERROR")
    generator, outer = parts.finished("this"), bool(parts.take("outer"))
    view = queries.LateralView(source, generator, outer, *_alias(parts.take("alias")))
    parts.close()
    return view


def _aliased(query: Query, parts: _Parts, scoped: bool) -> Query:
    alias = parts.take("alias")
    if sample := alias and alias.args.pop("sample", None):
        query = _unwrap(sample)(query)
    name, columns = _alias(alias)
    return queries.Aliased(query, name, columns) if name is not None or scoped else query


def _alias(tree: exp.Expr | None) -> tuple[str | None, tuple[str, ...]]:
    if not tree:
        return None, ()
    parts = _Parts(tree)
    name, columns = parts.take("this"), parts.names("columns")
    parts.close()
    return _name(name) if name else None, columns


def _with(tree: exp.Expr, query: Query) -> Query:
    clause = _Parts(tree)
    definitions, is_recursive = clause.take("expressions"), clause.take("recursive")
    clause.close()
    tables, levels = [], []
    for definition in definitions:
        parts = _Parts(definition)
        tables.append(
            queries.Aliased(translate_query(parts.take("this")), *_alias(parts.take("alias")))
        )
        levels.append(parts.take("levels", 0))
        parts.close()
    return queries.With(tuple(tables), query, tuple(levels) if is_recursive else None)


def _arrangement(parts: _Parts) -> Arrangement:
    order, cluster = parts.finished("order", ()), parts.finished("cluster", ())
    distribute, sort = parts.finished("distribute", ()), parts.finished("sort", ())
    if bool(order) + bool(cluster) + bool(distribute or sort) > 1:
        raise ParseException(
            "Choose one of ORDER BY, CLUSTER BY, and DISTRIBUTE BY with SORT BY.",
            "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES",
        )
    return Arrangement(
        order,
        distribute or cluster,
        sort or tuple(map(Order, cluster)),
        parts.finished("limit"),
        parts.finished("offset"),
    )


def _row(value: Node) -> tuple[Node, ...]:
    if isinstance(value, Call) and value.name == "struct":
        return tuple(cell.child if isinstance(cell, Alias) else cell for cell in value.arguments)
    return (value,)


def _name(tree: object) -> str:
    if isinstance(tree, exp.Dot):
        raise unsupported("table names of more than three parts")
    if not isinstance(tree, exp.Identifier):
        raise unsupported(f"{type(tree).__name__.upper()} in the place of a name")
    return tree.name


def _unwrap(tree: exp.Expr, windows: dict[str, Window | str] | None = None) -> Any:
    if not isinstance(tree, Finished):
        raise unsupported(f"{tree.key.upper()} in a query")
    (content,) = tree.this
    return _with_windows(content, windows or {}) if tree.args.get("names_window") else content


def _with_windows(content: Any, windows: dict[str, Window | str]) -> Any:
    if isinstance(content, tuple):
        return tuple(write_out(node, windows) for node in content)
    if isinstance(content, Grouping):
        return replace(content, keys=_with_windows(content.keys, windows))
    return write_out(content, windows)
