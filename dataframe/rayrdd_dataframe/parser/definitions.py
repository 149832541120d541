"""CREATE, ALTER, DROP and COMMENT ON."""

from dataclasses import replace
from typing import Any

from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.commands import Command, Parts
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.parser.clauses import DATABASE_WORDS, ClauseParser
from rayrdd_dataframe.parser.cursor import END, NUMBER

_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM")
# They describe a function, and change nothing about what it gives.
_CHARACTERISTICS = (
    "LANGUAGE SQL",
    "DETERMINISTIC",
    "NOT DETERMINISTIC",
    "CONTAINS SQL",
    "READS SQL DATA",
    "CALLED ON NULL INPUT",
    "SQL SECURITY DEFINER",
)


class DefinitionParser(ClauseParser):
    def at_query(self) -> bool:
        return self.peek() in _QUERY_STARTS or self.at_subquery()

    def create(self) -> Command:
        replaces = self.accept("OR", "REPLACE")
        is_global = self.accept("GLOBAL")
        is_temporary = bool(self.accept_any("TEMPORARY", "TEMP"))
        if is_global and not is_temporary:
            self.expected("TEMPORARY")
        is_external = self.accept("EXTERNAL")
        kind = self.accept_any("VIEW", "TABLE", "FUNCTION", "SAMPLE", *DATABASE_WORDS)
        if kind is None:
            raise unsupported(f"CREATE {self.name().upper()}")
        if_not_exists = self.if_not_exists()
        if if_not_exists and (replaces or is_temporary):
            condition = "PARSE_SYNTAX_ERROR"
            if kind == "VIEW" and replaces:
                condition = "CREATE_VIEW_WITH_IF_NOT_EXISTS_AND_REPLACE"
            reason = "IF NOT EXISTS goes with neither OR REPLACE nor TEMPORARY"
            raise self.error(reason, self._prev, condition)
        name = self.dotted_name()
        if kind in DATABASE_WORDS:
            return self._database(name, if_not_exists)
        if kind == "SAMPLE":
            if is_temporary or is_external:
                raise self.error("a sample lasts as long as its table or view", self._prev)
            self.expect("ON")
            if self.peek(1) not in (END, ".", "STRATIFIED", "FRACTION", "SEED"):
                self.accept("TABLE")
            return self._sample(
                commands.CreateSample(name, self.table_name(), replaces, if_not_exists)
            )
        if kind == "FUNCTION":
            return self._function(
                commands.CreateFunction(name, is_temporary, replaces, if_not_exists, "")
            )
        after = self.closing[self.index] + 1 if self.peek() == "(" else self.index
        if is_temporary and self.words[after] == "USING":
            table = self._table_definition(name, False, False)
            if table.query:
                raise self.error("a temporary table cannot be made from a query", self._prev)
            return commands.CreateFileView(name, table.storage, table.columns, is_global, replaces)
        if kind == "VIEW":
            flags = is_temporary, is_global, replaces, if_not_exists
            return self._view(commands.CreateView(name, "", (), *flags))
        if is_temporary:
            raise self.error("a temporary table needs USING; try CREATE TEMPORARY VIEW")
        return replace(self._table_definition(name, if_not_exists, is_external), replace=replaces)

    def drop(self) -> Command:
        is_temporary = bool(self.accept_any("TEMPORARY", "TEMP"))
        kinds = () if is_temporary else ("TABLE", "VIEW", "SAMPLE", *DATABASE_WORDS)
        kind = self.accept_any("FUNCTION", "VARIABLE", "VAR", *kinds)
        if kind is None:
            raise unsupported(f"DROP {self.name().upper()}")
        if_exists, name = self.if_exists(), self.dotted_name()
        if kind == "FUNCTION":
            return commands.DropFunction(name, is_temporary, if_exists)
        if kind == "SAMPLE":
            return commands.DropSample(name, if_exists)
        if kind in ("VARIABLE", "VAR"):
            return commands.DropVariable(name, if_exists)
        if kind in DATABASE_WORDS:
            cascade = self.accept_any("CASCADE", "RESTRICT") == "CASCADE"
            return commands.DropDatabase(name, if_exists, cascade)
        self.accept("PURGE")
        return commands.Drop(name, kind == "VIEW", if_exists)

    def alter(self) -> Command:
        kind = self.accept_any("TABLE", "VIEW", *DATABASE_WORDS) or self.expected("TABLE")
        name = self.dotted_name()
        if kind in DATABASE_WORDS:
            if self.accept("SET", "LOCATION"):
                return commands.AlterDatabase(name, {"location": self.given_text()})
            return commands.AlterDatabase(name, self._changes("DBPROPERTIES", "PROPERTIES"))
        if self.accept("RENAME", "TO"):
            return commands.Rename(name, self.dotted_name(), kind == "VIEW")
        if self.peek(1) == "TBLPROPERTIES":
            return commands.AlterProperties(name, self._changes("TBLPROPERTIES"))
        if kind == "TABLE":
            return self._alter_table(name)
        if self.accept("WITH", "SCHEMA"):
            return commands.AlterView(name, schema_mode=self._schema_mode())
        self.accept("AS")
        return commands.AlterView(name, self.spelled(self.query))

    def comment_on(self) -> Command:
        self.expect("ON")
        kind = self.accept_any("TABLE", "COLUMN", *DATABASE_WORDS) or self.expected("TABLE")
        name = self.dotted_name()
        self.expect("IS")
        change = {commands.COMMENT: None if self.accept("NULL") else self.given_text()}
        if kind == "COLUMN":
            if len(name) < 2:
                raise self.error("the column needs its table's name before it", self._prev)
            return commands.AlterColumns(name[:-1], [commands.ColumnChange(name[-1], change)])
        if kind == "TABLE":
            return commands.AlterProperties(name, change)
        return commands.AlterDatabase(name, change)

    def _database(self, name: Parts, if_not_exists: bool) -> Command:
        clauses: dict[str, Any] = {}
        while self.peek() != END:
            if self.accept("WITH"):
                self.accept_any("DBPROPERTIES", "PROPERTIES") or self.expected("DBPROPERTIES")
                clauses["properties"] = self.properties()
            else:
                word = self.accept_any("COMMENT", "LOCATION") or self.expected("the end")
                clauses[word.lower()] = self.given_text()
        return commands.CreateDatabase(name, if_not_exists, **clauses)

    def _sample(self, sample: commands.CreateSample) -> Command:
        while self.peek() != END:
            if not sample.strata and self.accept("STRATIFIED", "BY"):
                names = self.names() if self.peek() == "(" else self.separated(self.name)
                sample = replace(sample, strata=names)
            elif sample.fraction is None and self.accept("FRACTION"):
                fraction = self._amount() / (100 if self.accept_any("%", "PERCENT") else 1)
                if not 0 < fraction <= 1:
                    raise self.error("the fraction must be above 0 and at most 1", self._prev)
                sample = replace(sample, fraction=fraction)
            elif sample.seed is None and self.accept("SEED"):
                if self.peek() != NUMBER or not self._curr.text.isdecimal():
                    self.expected("a whole number")
                sample = replace(sample, seed=int(self._digits()))
            else:
                self.expected("STRATIFIED BY, FRACTION or SEED, once each,")
        return sample

    def _table_definition(
        self, name: Parts, if_not_exists: bool, is_external: bool
    ) -> commands.CreateTable:
        like = self.dotted_name() if self.accept("LIKE") else None
        has_columns = not like and self.peek() == "(" and not self.at_subquery()
        columns = list(self.enclosed(self.column)) if has_columns else []
        storage = self.storage(columns)
        query = self.query() if not like and (self.accept("AS") or self.at_query()) else None
        if query and columns:
            raise self.error("a table that is made from a query takes its columns from it")
        if is_external and not storage.location and "path" not in map(str.lower, storage.options):
            raise AnalysisException(
                "An external table needs a LOCATION.", "CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION"
            )
        schema = T.StructType(columns) if columns else None
        return commands.CreateTable(name, storage, schema, query, like, if_not_exists)

    def _view(self, view: commands.CreateView) -> Command:
        if self.peek() == "(":
            view = replace(view, columns=self.enclosed(lambda: (self.name(), self.comment())))
        while not self.accept("AS"):
            if self.accept("TBLPROPERTIES"):
                view = replace(view, properties=self.table_properties())
            elif self.accept("WITH", "SCHEMA"):
                view = replace(view, schema_mode=self._schema_mode())
            elif self.peek() == "COMMENT":
                view = replace(view, comment=self.comment())
            else:
                self.expected("AS")
        return replace(view, text=self.spelled(self.query))

    def _schema_mode(self) -> str:
        if self.accept("TYPE", "EVOLUTION"):
            return "TYPE EVOLUTION"
        return self.accept_any("BINDING", "COMPENSATION", "EVOLUTION") or self.expected("a mode")

    def _function(self, function: commands.CreateFunction) -> Command:
        if self.accept("AS"):
            function = replace(function, body=self.string(), kind="java")
            if self.accept("USING"):
                self.separated(lambda: (self.name(), self.string()))
            return function
        function = replace(function, parameters=self.enclosed(self.column, may_be_empty=True))
        if self.accept("RETURNS", "TABLE"):
            columns = T.StructType(self.enclosed(self.column)) if self.peek() == "(" else None
            function = replace(function, kind="table", returns=columns)
        elif self.accept("RETURNS"):
            function = replace(function, returns=self.data_type())
        while not self.accept("RETURN"):
            if self.peek() == "COMMENT":
                function = replace(function, comment=self.comment())
            elif not any(self.accept(*one.split()) for one in _CHARACTERISTICS):
                if self.peek() in ("LANGUAGE", "RETURNS", "SPECIFIC", "SQL"):
                    raise unsupported(f"a function with {self.peek()} {self.peek(1)}")
                self.expected("RETURN")
        if function.kind == "table":
            return replace(function, body=self.spelled(self.query))
        if self.peek() in ("SELECT", "WITH"):
            return replace(function, body=f"({self.spelled(self.query)})")
        return replace(function, body=self.spelled(self.value))

    def _changes(self, *keywords: str) -> commands.Changes:
        verb = self.accept_any("SET", "UNSET") or self.expected("SET")
        self.accept_any(*keywords) or self.expected(keywords[0])
        if verb == "SET":
            return self.table_properties()
        self.if_exists()
        return dict.fromkeys(self.enclosed(self.property_key))

    def _alter_table(self, name: Parts) -> Command:
        if partition := self.partition():
            if self.accept("SET", "LOCATION"):
                return commands.MovePartition(name, partition, self.given_text())
            self.expect("RENAME", "TO")
            return commands.RenamePartition(name, partition, self._required_partition())
        if self.accept("SET", "LOCATION"):
            return commands.AlterStorage(name, location=self.given_text())
        if self.accept("SET", "SERDEPROPERTIES"):
            return commands.AlterStorage(name, options=self.properties())
        if self.accept("CLUSTER BY"):
            return commands.AlterStorage(name, cluster_by=self.cluster_columns())
        if self.accept("RECOVER", "PARTITIONS"):
            return commands.Repair(name)
        if self.peek(1) in ("IF", "PARTITION"):
            return self._alter_partitions(name)
        if self.accept_any("ALTER", "CHANGE"):
            self.accept("COLUMN")
            return commands.AlterColumns(name, self.separated(self._column_change))
        if self.accept("ADD", "COLUMNS") or self.accept("ADD", "COLUMN"):
            listed = self.enclosed if self.peek() == "(" else self.separated
            return commands.AddColumns(name, listed(self._added_column))
        self.accept_any("ADD", "DROP", "RENAME", "REPLACE", "SET") or self.expected("a change")
        return self.refuse(f"{self.source().upper()} {self.peek()}")

    def _alter_partitions(self, name: Parts) -> Command:
        if self.accept("DROP"):
            if_exists, dropped = self.if_exists(), self.separated(self._required_partition)
            self.accept("PURGE")
            return commands.DropPartitions(name, dropped, if_exists)
        self.expect("ADD")
        if_not_exists = self.if_not_exists()
        added: list[tuple[commands.PartitionSpec, str | None]] = []
        while not added or self.peek() == "PARTITION":
            spec = self._required_partition()
            added.append((spec, self.given_text() if self.accept("LOCATION") else None))
        return commands.AddPartitions(name, added, if_not_exists)

    def _required_partition(self) -> commands.PartitionSpec:
        return self.partition() or self.expected("PARTITION")

    def _added_column(self) -> T.StructField:
        if self.peek(1) == ".":
            self.refuse("adding a field to a struct")
        column = self.column()
        if self.peek() in ("FIRST", "AFTER"):
            self.refuse("choosing a new column's position")
        return column

    def _column_change(self) -> commands.ColumnChange:
        name = self.name()
        if self.peek() == "COMMENT":
            return commands.ColumnChange(name, {commands.COMMENT: self.comment()})
        if self.accept("SET", "DEFAULT"):
            return commands.ColumnChange(name, {commands.DEFAULT: self.default()})
        if self.accept("DROP", "DEFAULT"):
            return commands.ColumnChange(name, {commands.DEFAULT: None})
        if name.upper() != "TYPE" and self.accept("TYPE"):
            return commands.ColumnChange(name, {}, self.data_type())
        if self.peek() in ("SET", "DROP", "FIRST", "AFTER", "."):
            self.refuse("changing a column's position, fields or nullability")
        restated = self.column()
        if restated.name.lower() != name.lower():
            self.refuse("renaming a column")
        return commands.ColumnChange(name, restated.metadata, restated.dataType)
