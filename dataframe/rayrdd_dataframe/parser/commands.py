"""Telling statements apart, and those that describe things or steer the session."""

import re
from collections.abc import Callable

from rayrdd_dataframe import commands
from rayrdd_dataframe.commands import Command, Parts, Statement
from rayrdd_dataframe.errors import ParseException, unsupported
from rayrdd_dataframe.parser.changes import ChangeParser
from rayrdd_dataframe.parser.clauses import DATABASE_WORDS, Evaluate
from rayrdd_dataframe.parser.cursor import END, STRING, is_name
from rayrdd_dataframe.parser.definitions import DefinitionParser
from rayrdd_dataframe.parser.inserts import InsertParser
from rayrdd_dataframe.syntax import Constant, Node, quoted

_COMMENTS = r"(?:\s|--[^\n]*\n|/\*.*?\*/)*+"
_SETTING_STATEMENT = re.compile(
    rf"{_COMMENTS}(SET|RESET)\b(?!\s+(?:VAR|VARIABLE|CATALOG|TIME\s+ZONE)\b\s*[^\s=.])(.*)",
    re.IGNORECASE | re.DOTALL,
)
_ASSIGNMENT = re.compile(r"(?:`([^`]+)`|([\w.:]+))\s*(?:=\s*(?:`([^`]*)`|([^;]*)))?")


def setting_statement(text: str) -> Command | None:
    """SET and RESET, whose values are not made of SQL's tokens."""
    if not (statement := _SETTING_STATEMENT.fullmatch(text)):
        return None
    is_reset, rest = statement[1].upper() == "RESET", statement[2].strip().rstrip("; \t\r\n")
    if not rest:
        return commands.Reset(None) if is_reset else commands.Set()
    if rest == "-v" and not is_reset:
        return commands.Set(is_verbose=True)
    if assignment := _ASSIGNMENT.fullmatch(rest):
        key = assignment[1] or assignment[2]
        value = assignment[4] if assignment[3] is None else assignment[3]
        if not is_reset or value is None:
            return commands.Reset(key) if is_reset else commands.Set(key, value)
    raise ParseException(
        "Write SET, SET key, SET key=value or RESET key. Put a key with unusual characters, or a "
        "value with a semicolon, in backticks.",
        "INVALID_RESET_COMMAND_FORMAT" if is_reset else "INVALID_SET_SYNTAX",
    )


class StatementParser(DefinitionParser, InsertParser, ChangeParser):
    def statement(self) -> Statement:
        if self.peek() == END:
            raise self.error("the statement is empty", None, "PARSE_EMPTY_STATEMENT")
        if self.peek() in ("INSERT", "WITH", "FROM") and self.insert_positions():
            return self.insert()
        if self.peek() == "REPLACE":
            self.refuse("REPLACE TABLE")
        if self.peek() == "INSERT":
            self.take()
            self.expected("INTO or OVERWRITE")
        readers: dict[str, Callable[[], Command]] = {
            "ALTER": self.alter,
            "ANALYZE": self._analyze,
            "CACHE": self._cache,
            "CLEAR": self._clear,
            "COMMENT": self.comment_on,
            "CREATE": self.create,
            "DECLARE": self._declare,
            "DELETE": self.delete,
            "DESC": self._describe,
            "DESCRIBE": self._describe,
            "DROP": self.drop,
            "EXECUTE": self._execute,
            "EXPLAIN": self._explain,
            "MERGE": self.merge,
            "MSCK": self._msck,
            "REFRESH": self._refresh,
            "REPAIR": self._repair,
            "SET": self._set,
            "SHOW": self._show,
            "TRUNCATE": self._truncate,
            "UNCACHE": self._uncache,
            "UPDATE": self.update,
            "USE": self._use,
            "VACUUM": self.vacuum,
        }
        return readers[self.take()]() if self.peek() in readers else self.query()

    def with_identifiers(self, evaluate: Evaluate) -> str:
        """The text, with a quoted name in place of each `IDENTIFIER(constant)`."""
        pieces, done = [], 0
        while self.peek() != END:
            start = self._curr.start
            if not self.accept("IDENTIFIER", "("):
                self.take()
                continue
            if "?" in self.words[self.index : self.closing[self.index - 1]]:
                raise unsupported("`?` inside IDENTIFIER", "Use a named parameter.")
            name = StatementParser(evaluate(self.value())).read(StatementParser.dotted_name)
            self.expect(")")
            pieces += [self.text[done:start], quoted(*name)]
            done = self._prev.end + 1
        return "".join([*pieces, self.text[done:]])

    def _table_name(self) -> Parts:
        self.expect("TABLE")
        return self.dotted_name()

    def _database_clause(self) -> Parts | None:
        return self.dotted_name() if self.accept_any("FROM", "IN") else None

    def _use(self) -> Command:
        if self.peek(1) != END and self.peek(1) != ".":
            self.accept_any(*DATABASE_WORDS)
        return commands.Use(self.dotted_name())

    def _truncate(self) -> Command:
        return commands.Truncate(self._table_name(), self.partition())

    def _msck(self) -> Command:
        self.expect("REPAIR")
        return self._repair()

    def _repair(self) -> Command:
        name, action = self._table_name(), self.accept_any("ADD", "DROP", "SYNC")
        if action:
            self.expect("PARTITIONS")
        return commands.Repair(name, adds=action != "DROP", drops=action in ("DROP", "SYNC"))

    def _analyze(self) -> Command:
        name = None if self.accept("TABLES") else self._table_name()
        database = None if name else self._database_clause()
        if self.partition():
            raise unsupported("statistics of single partitions", "Analyze the whole table.")
        self.expect("COMPUTE", "STATISTICS")
        if self.accept("FOR", "ALL", "COLUMNS"):
            return commands.Analyze(name, database, columns="all")
        if self.accept("FOR", "COLUMNS"):
            return commands.Analyze(name, database, columns=self.separated(self.name))
        return commands.Analyze(name, database, counts_rows=not self.accept("NOSCAN"))

    def _cache(self) -> Command:
        is_lazy, name = self.accept("LAZY"), self._table_name()
        options = self.properties() if self.accept("OPTIONS") else {}
        level = {key.lower(): value for key, value in options.items()}.get("storagelevel")
        text = self.spelled(self.query) if self.accept("AS") or self.at_query() else None
        return commands.Cache(name, is_lazy, level, text)

    def _uncache(self) -> Command:
        self.expect("TABLE")
        if_exists = self.if_exists()
        return commands.Uncache(self.dotted_name(), if_exists)

    def _clear(self) -> Command:
        self.expect("CACHE")
        return commands.Uncache(None)

    def _refresh(self) -> Command:
        if self.accept("TABLE"):
            return commands.Refresh(self.dotted_name())
        if self.accept("FUNCTION"):
            return commands.RefreshFunction(self.dotted_name())
        if is_name(self.peek(1)) and self.accept("SAMPLE"):
            return commands.RefreshSample(self.dotted_name())
        if self.at_text():
            return commands.RefreshPath(self.given_text())
        if self.peek() == END:
            self.expected("TABLE or a path")
        return commands.RefreshPath(
            self.spelled(lambda: self._advance(len(self.tokens) - self.index))
        )

    def _explain(self) -> Command:
        mode = self.accept_any("EXTENDED", "FORMATTED", "CODEGEN", "COST") or "simple"
        return commands.Explain(self.statement(), mode.lower())

    def _set(self) -> Command:
        if self.accept("CATALOG"):
            return commands.SetCatalog(self.given_text() if self.at_text() else self.name())
        if self.accept("TIME", "ZONE"):
            return commands.SetTimeZone(None if self.accept("LOCAL") else self.value())
        self.accept_any("VARIABLE", "VAR") or self.expected("VARIABLE")
        if self.peek() == "(":
            names = self.enclosed(self.dotted_name)
            self.expect("=")
            return commands.Assign(names, self.subquery())
        pairs = self.separated(self._assignment)
        return commands.Assign([name for name, _ in pairs], [value for _, value in pairs])

    def _assignment(self) -> tuple[Parts, Node | None]:
        name = self.dotted_name()
        self.expect("=")
        return name, None if self.accept("DEFAULT") else self.value()

    def _declare(self) -> Command:
        replaces = self.accept("OR", "REPLACE")
        if is_name(self.peek(1)) and self.peek(1) != "DEFAULT":
            self.accept_any("VARIABLE", "VAR")
        names = self.separated(self.dotted_name)
        kind = None if self.peek() in ("DEFAULT", "=", END) else self.data_type()
        default = self.value() if self.accept_any("DEFAULT", "=") else None
        if kind is None and default is None:
            condition = "INVALID_SQL_SYNTAX.VARIABLE_TYPE_OR_DEFAULT_REQUIRED"
            raise self.error("a variable needs a type or a default", None, condition)
        return commands.Declare(names, kind, default, replaces)

    def _execute(self) -> Command:
        self.expect("IMMEDIATE")
        text = self.value()
        into = self.separated(self.dotted_name) if self.accept("INTO") else ()
        using: tuple[Node, ...] = ()
        if self.accept("USING"):
            is_list = self.words[self.closing.get(self.index, -1) + 1] == END
            listed = self.enclosed if is_list and not self.at_subquery() else self.separated
            using = listed(self.field)
        return commands.ExecuteImmediate(text, into, using)

    def _show(self) -> Command:
        if self.accept("CREATE"):
            name = self._table_name()
            if self.peek() == "AS":
                raise unsupported("SHOW CREATE TABLE ... AS SERDE")
            return commands.Inspect("definition", name)
        if self.accept("COLUMNS"):
            name = self._database_clause() or self.expected("IN")
            database = self._database_clause()
            return commands.Inspect("columns", (*database, name[-1]) if database else name)
        if self.accept("PARTITIONS"):
            return commands.Inspect("partitions", self.dotted_name(), partition=self.partition())
        if self.accept("TBLPROPERTIES"):
            name = self.dotted_name()
            key = self.enclosed(self.property_key)[0] if self.peek() == "(" else None
            return commands.Inspect("properties", name, detail=key)
        if self.accept("CURRENT"):
            self.accept_any(*DATABASE_WORDS) or self.expected("NAMESPACE")
            return commands.Show("current")
        return self._listing()

    def _listing(self) -> Command:
        scope = self.accept_any("USER", "SYSTEM", "ALL") or "ALL"
        if self.accept("FUNCTIONS"):
            subject = f"{scope.lower()} functions"
        elif self.accept("TABLE", "EXTENDED"):
            subject = "table details"
        elif self.accept_any("DATABASES", "SCHEMAS", "NAMESPACES"):
            subject = "databases"
        elif self.peek() in ("TABLES", "VIEWS", "CATALOGS", "SAMPLES"):
            subject = self.take().lower()
        else:
            raise unsupported(f"SHOW {self.name().upper()}")
        within = self._database_clause()
        pattern = None
        if self.accept("LIKE") or self.peek() != END:
            is_bare = subject.endswith("functions") and not self.at_text()
            pattern = self.dotted_name()[-1] if is_bare else self.given_text()
        if self.partition():
            raise unsupported("SHOW TABLE EXTENDED of a partition", "Use DESCRIBE EXTENDED.")
        if subject == "samples":
            return commands.ShowSamples(within, pattern)
        return commands.Show(subject, within, pattern)

    def _describe(self) -> Command:
        has_more = self.peek(1) not in (END, ".")
        if has_more and self.peek() in ("HISTORY", "DETAIL") and self.peek(1) != "PARTITION":
            return self.describe_log()
        if has_more and self.accept("FUNCTION"):
            extended = self.accept("EXTENDED")
            if is_name(self.peek()):
                return commands.Inspect("function", self.dotted_name(), extended)
            name = self.string() if self.peek() == STRING else self.take()
            return commands.Inspect("function", (name,), extended)
        if has_more and self.accept_any(*DATABASE_WORDS):
            extended = self.accept("EXTENDED")
            return commands.Inspect("database", self.dotted_name(), extended)
        if has_more and (self.accept("QUERY") or (self.peek() != "TABLE" and self.at_query())):
            return commands.DescribeQuery(self.query())
        self.accept("TABLE")
        extended = self.peek(1) != END and bool(self.accept_any("EXTENDED", "FORMATTED"))
        table, partition = self.dotted_name(), self.partition()
        if self.accept("AS", "JSON"):
            raise unsupported("DESCRIBE ... AS JSON")
        column = None if self.peek() == END else ".".join(self.dotted_name())
        return commands.Inspect("table", table, extended, partition, column)


def literal_text(node: Node) -> str:
    """The `Evaluate` for where there is no session to compute in."""
    if isinstance(node, Constant) and isinstance(node.value, str):
        return node.value
    raise unsupported("anything but a string here")
