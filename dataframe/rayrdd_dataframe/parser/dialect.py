"""sqlglot's grammar of queries, corrected to accept what Spark accepts and to lose nothing."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from rayrdd_dataframe.errors import ParseException, unsupported
from rayrdd_dataframe.parser.cursor import END, STRING, TOO_COMPLEX, is_name
from rayrdd_dataframe.parser.grouping import GroupingReader
from rayrdd_dataframe.parser.literals import LiteralError
from rayrdd_dataframe.parser.tolerances import ToleranceParser
from rayrdd_dataframe.parser.translate import CLAUSE_ORDER, Finished, translate_query
from rayrdd_dataframe.parser.windows import Window, read_order, read_window, write_out
from rayrdd_dataframe.queries import TIMESTAMP_AS_OF, VERSION_AS_OF, Query
from rayrdd_dataframe.syntax import Call, Node

T = TypeVar("T")

_OTHER_STATEMENTS = {
    *("ADD", "ALTER", "ANALYZE", "BEGIN", "CACHE", "CALL", "CLEAR", "COMMENT", "CREATE"),
    *("DECLARE", "DELETE", "DESC", "DESCRIBE", "DROP", "EXECUTE", "GRANT", "INSERT", "LIST"),
    *("LOAD", "MERGE", "MSCK", "REFRESH", "REPAIR", "REPLACE", "RESET", "REVOKE", "SET", "SHOW"),
    *("TRUNCATE", "UNCACHE", "UPDATE", "USE"),
    *("CONVERT", "FSCK", "GENERATE", "OPTIMIZE", "REORG", "RESTORE", "VACUUM"),
}
_CLAUSES: dict[str, tuple[str, Callable[["QueryParser"], object]]] = {
    "WHERE": ("where", lambda parser: parser.value()),
    "GROUP BY": ("group", lambda parser: GroupingReader(parser).read()),
    "HAVING": ("having", lambda parser: parser.value()),
    "WINDOW": ("windows", lambda parser: parser.window_definitions()),
    "QUALIFY": ("qualify", lambda parser: parser.value()),
    "ORDER BY": ("order", lambda parser: parser.separated(lambda: read_order(parser))),
    "CLUSTER BY": ("cluster", lambda parser: parser.separated(parser.value)),
    "DISTRIBUTE BY": ("distribute", lambda parser: parser.separated(parser.value)),
    "SORT BY": ("sort", lambda parser: parser.separated(lambda: read_order(parser))),
    "LIMIT": ("limit", lambda parser: None if parser.accept("ALL") else parser.value()),
    "OFFSET": ("offset", lambda parser: parser.value()),
}
_MOMENTS = {
    **dict.fromkeys(("VERSION", "SYSTEM_VERSION"), VERSION_AS_OF),
    **dict.fromkeys(("TIMESTAMP", "SYSTEM_TIME"), TIMESTAMP_AS_OF),
}
_NOT_TABLE_ALIASES = {
    *_CLAUSES,
    *("JOIN", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "NATURAL", "SEMI", "ANTI", "ON", "USING"),
    *("UNION", "INTERSECT", "EXCEPT", "MINUS", "LATERAL", "PIVOT", "UNPIVOT", "TABLESAMPLE"),
    *("SELECT", "FROM", "WITH"),
}


class QueryParser(ToleranceParser):
    """sqlglot builds the tree of queries and tables; expressions hang in it as `Finished`."""

    SET_OP_MODIFIERS = {"order", "cluster", "distribute", "sort", "limit", "offset", "tolerance"}  # noqa: RUF012
    QUERY_MODIFIER_PARSERS = {}  # noqa: RUF012
    SUPPORTS_TABLE_QUERY = True

    def read(self, rule: Callable[[Self], T]) -> T:
        """Apply a rule to the whole text."""
        self.sql = self.text
        self._chunks = [self.tokens]
        self._advance_chunk()
        try:
            result = rule(self)
        except LiteralError as error:
            raise self.error(str(error), self._prev, error.condition) from None
        except RecursionError:
            raise ParseException("The statement is too complex to parse.", TOO_COMPLEX) from None
        if self.peek() != END:
            self.expected("the end")
        return result

    def lone_item(self) -> Node:
        item = self.field()
        return write_out(item, {}) if self.named_window_uses else item

    def query(self) -> Query:
        return translate_query(self._query_tree())

    def hints(self) -> tuple[Call, ...]:
        hints = []
        while self.peek() != END:
            name = self.name().lower()
            hints.append(self.plain_call(name) if self.peek() == "(" else Call(name))
            self.accept(",")
        return tuple(hints)

    def window_definitions(self) -> dict[str, Window | str]:
        windows: dict[str, Window | str] = {}
        while not windows or self.accept(","):
            name = self.name().lower()
            if name in windows:
                condition = "INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION"
                raise self.error(f"the window `{name}` is defined twice", self._prev, condition)
            self.expect("AS")
            uses = self.named_window_uses
            windows[name] = read_window(self)
            if self.named_window_uses != uses:
                raise unsupported("a named window inside a window's definition")
        return windows

    def _finished(self, read: Callable[[], object]) -> Finished:
        uses = self.named_window_uses
        return Finished(this=(read(),), names_window=self.named_window_uses != uses)

    def _parse_statement(self) -> exp.Expr:
        """What stands in or after a WITH clause. sqlglot would take a bare expression too."""
        tree = self._query_tree()
        return self._values_to_select(tree) if isinstance(tree, exp.Values) else tree

    def _query_tree(self) -> exp.Expr:
        if self.peek() in _OTHER_STATEMENTS:
            is_inner = self.peek() in ("DELETE", "MERGE", "UPDATE")
            raise unsupported(f"{self.peek()} statements{' after WITH or in a query' * is_inner}")
        tree = self._parse_select(nested=True, parse_subquery_alias=False)
        if tree is None:
            self.expected("a query")
        return self._with_clauses(self._parse_set_operations(tree) or tree)

    def _parse_query_modifiers(self, this: Any) -> Any:
        if this is None:
            return None
        clauses = ("laterals", "windows", "tolerance", *CLAUSE_ORDER)
        is_past_from = any(this.args.get(key) for key in clauses)
        if not is_past_from and not isinstance(this, exp.SetOperation):
            this = super()._parse_query_modifiers(this)
        return self._with_clauses(this)

    def _with_clauses(self, this: exp.Expr) -> exp.Expr:
        # sqlglot takes clauses in any order, which would move a LIMIT past a WHERE.
        while self.peek() in _CLAUSES or self.at_tolerance():
            if self.at_tolerance():
                if this.args.get("tolerance"):
                    raise self.error("a query takes one bound, on its error or on its time")
                this.set("tolerance", self._finished(self.tolerance))
                continue
            key, read = _CLAUSES[self.peek()]
            later = CLAUSE_ORDER[CLAUSE_ORDER.index(key) :] if key != "windows" else (key,)
            if any(this.args.get(clause) for clause in later) or (
                key not in self.SET_OP_MODIFIERS and not isinstance(this, exp.Select)
            ):
                raise self.error(f"{self.peek()} cannot come here")
            self._advance()
            this.set(key, self._finished(lambda: read(self)))  # noqa: B023
        return this

    def parse_set_operation(self, this: exp.Expr | None, *args: Any, **kwargs: Any) -> Any:
        is_next = self.peek() in ("UNION", "INTERSECT", "EXCEPT", "MINUS")
        last = this
        while isinstance(last, exp.SetOperation):
            last = last.expression
        if is_next and last and any(last.args.get(key) for key in self.SET_OP_MODIFIERS):
            raise self.error(f"a sorted or limited query needs parentheses before {self.peek()}")
        return super().parse_set_operation(this, *args, **kwargs)

    def _parse_projections(self) -> tuple[list[exp.Expr], None]:
        if self.peek() == "TRANSFORM" and self.peek(1) == "(":
            after = self.closing[self._index + 1] + 1
            if self.words[after] == "USING" and self.words[after + 1] == STRING:
                raise unsupported("SELECT TRANSFORM")
        return [self._finished(lambda: self.separated(self.field))], None

    def _parse_hint(self) -> Any:
        hints: list[Call] = []
        while self.accept("/*+"):
            hints += QueryParser(self.source()[3:-2]).read(QueryParser.hints)
        return Finished(this=(tuple(hints),)) if hints else None

    def _parse_function(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """Only table functions and generators reach this."""
        if self.peek(1) != "(" or not is_name(self.peek()):
            return None
        return self._finished(lambda: self.plain_call(self.name().lower()))

    def _parse_value(self, values: bool = True) -> Any:
        return self._finished(self.value)

    def _parse_csv(
        self, parse_method: Callable[[], T | None], sep: TokenType = TokenType.COMMA
    ) -> list[T]:
        # sqlglot skips empty items.
        return list(self.separated(lambda: parse_method() or self.expected("a name")))

    def _parse_derived_table_values(self, allow_value_synonym: bool = False) -> exp.Values | None:
        # sqlglot's shortcut for VALUES in parentheses allows only one of its two aliases.
        return super()._parse_derived_table_values() if self.peek() == "VALUES" else None

    def _parse_table_parts(self, *args: Any, **kwargs: Any) -> exp.Table | exp.Dot | None:
        table = super()._parse_table_parts(*args, **kwargs)
        if table and self.peek() == "*":
            self.expected("an alias or a clause")
        if table:
            self.table_tokens.append(self._prev)
        return table

    def _parse_table_part(self, schema: bool = False) -> exp.Expr | None:
        if self.peek() in ("WHERE", "SELECT", "JOIN", "ON") or not is_name(self.peek()):
            self.expected("a table")
        return self._parse_function() or exp.Identifier(this=self.name())

    def _parse_version(self) -> Any:
        for word, option in _MOMENTS.items():
            if self.accept(word, "AS", "OF") or self.accept("FOR", word, "AS", "OF"):
                return Finished(this=((option, self.value()),))
        return None

    def _parse_table_alias(self, alias_tokens: object = None) -> exp.TableAlias | None:
        # sqlglot takes strings for aliases, and lets AS stand with nothing after it.
        sample = self._finished(self.sample) if self.peek() == "TABLESAMPLE" else None
        if not self.accept("AS") and not self._at_table_alias():
            return exp.TableAlias(sample=sample) if sample else None
        name = self.name()
        has_columns = self.peek() == "(" and not self.at_subquery()
        columns = self.enclosed(self.name) if has_columns else ()
        return exp.TableAlias(
            this=exp.Identifier(this=name),
            columns=[exp.Identifier(this=each) for each in columns],
            sample=sample,
        )

    def _at_table_alias(self) -> bool:
        word = self.peek()
        return is_name(word) and word not in _NOT_TABLE_ALIASES and not self.at_tolerance()

    def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
        # sqlglot drops a trailing comma, and takes exponential time over joins that lack ON.
        if self.accept(","):
            return exp.Join(this=self._parse_table())
        if self.peek() in ("PIVOT", "UNPIVOT"):
            clause = self._finished(self.pivot if self.peek() == "PIVOT" else self.unpivot)
            return exp.Join(clause=clause, alias=self._parse_table_alias())
        start = self._index
        natural = self.accept("NATURAL")
        side = self.take() if self.peek() in ("LEFT", "RIGHT", "FULL") else None
        kinds = {None: ("INNER", "CROSS", "SEMI", "ANTI"), "LEFT": ("OUTER", "SEMI", "ANTI")}
        kind = self.take() if self.peek() in kinds.get(side, ("OUTER",)) else None
        if self._index == start and self.peek() != "JOIN":
            return None
        self.expect("JOIN")
        join = exp.Join(this=self._parse_table(), side=side, kind=kind)
        if natural:
            join.set("method", "NATURAL")
        elif self.accept("ON"):
            join.set("on", self._finished(self.value))
        elif self.accept("USING"):
            join.set("using", [exp.Identifier(this=name) for name in self.enclosed(self.name)])
        return join

    def _parse_lateral(self) -> exp.Lateral | None:
        # sqlglot needs the AS before a view's columns, and Spark does not.
        if not self.accept("LATERAL", "VIEW"):
            return super()._parse_lateral()
        outer = self.accept("OUTER")
        generator = self._parse_function() or self.expected("a generator")
        name = None if self.peek() == "AS" else exp.Identifier(this=self.name())
        has_columns = self.accept("AS") or self._at_table_alias()
        columns = self.separated(self.name) if has_columns else ()
        alias = exp.TableAlias(this=name, columns=[exp.Identifier(this=each) for each in columns])
        return exp.Lateral(this=generator, view=True, outer=outer, alias=alias)

    def _parse_pivots(self) -> None:
        """They apply to all the joins before them, so `_parse_join` reads them."""

    def _parse_table_sample(self, *args: Any, **kwargs: Any) -> None:
        """It comes before an alias, so `_parse_table_alias` reads it."""

    def _parse_cte(self) -> exp.CTE:
        alias = self._parse_table_alias() or self.expected("a name")
        levels = self._amount() if self.accept("MAX", "RECURSION", "LEVEL") else 0
        self.accept("AS")
        return exp.CTE(
            this=self._parse_wrapped(self._parse_statement), alias=alias, levels=int(levels)
        )
