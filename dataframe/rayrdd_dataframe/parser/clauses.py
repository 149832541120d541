"""The clauses that several statements share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

from rayrdd_dataframe import commands, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.parser.cursor import END, NUMBER, STRING, is_name
from rayrdd_dataframe.parser.dialect import QueryParser
from rayrdd_storage.access import without_secrets

Read = TypeVar("Read")
Evaluate = Callable[[syntax.Node], str]
"""Gives the text that a constant expression, such as a parameter, stands for."""

DATABASE_WORDS = ("DATABASE", "SCHEMA", "NAMESPACE")
_NOT_NULL = ["NOT", "NULL"]
_RESERVED_PROPERTIES = ("location", "provider", "owner", "external", "is_managed_location")
# Hive's text has no quoting, so a control character that text never holds takes that part.
_HIVE_TEXT = {"sep": "\x01", "nullValue": "\\N", "quote": "\x1e", "escape": "\x1e"}


class ClauseParser(QueryParser):
    def __init__(self, text: str, evaluate: Evaluate | None = None) -> None:
        super().__init__(text)
        self._evaluate = evaluate

    def accept_any(self, *words: str) -> str | None:
        return self.take() if self.peek() in words else None

    def if_exists(self) -> bool:
        return self.accept("IF", "EXISTS")

    def if_not_exists(self) -> bool:
        return self.accept("IF", "NOT", "EXISTS")

    def spelled(self, read: Callable[[], object]) -> str:
        """The text that `read` steps over. It may be stored, so tables' URLs lose secrets."""
        done, pieces = self._curr.start, []
        read()
        for token in self.table_tokens:
            if token.start >= done and (name := without_secrets(token.text)) != token.text:
                pieces += [self.text[done : token.start], syntax.quoted(name)]
                done = token.end + 1
        return "".join([*pieces, self.text[done : self._prev.end + 1]])

    def at_text(self) -> bool:
        return self.peek() in (STRING, ":", "?")

    def given_text(self) -> str:
        """A string, or a parameter in its place."""
        if self.peek() in (":", "?") and self._evaluate:
            return self._evaluate(self._primary(self.peek()))
        return self.string()

    def comment(self) -> str | None:
        return self.given_text() if self.accept("COMMENT") else None

    def names(self) -> tuple[str, ...]:
        return self.enclosed(self.name)

    def property_key(self) -> str:
        if not self.at_text():
            return ".".join(self.dotted_name())
        # In `'key' 'value'` the strings are two, though anywhere else they would be joined.
        end = self.index + 1
        while self.words[end] == STRING and self.tokens[end].start == self.tokens[end - 1].end + 1:
            end += 1
        return self.before(end, self.string) if self.peek() == STRING else self.given_text()

    def properties(self) -> dict[str, str]:
        pairs = self.enclosed(self._property)
        if len(dict(pairs)) < len(pairs):
            raise self.error("a key is given twice", self._prev, "DUPLICATE_KEY")
        return dict(pairs)

    def table_properties(self) -> dict[str, str]:
        properties = self.properties()
        for key in properties.keys() & _RESERVED_PROPERTIES:
            condition = "UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY"
            raise self.error(f"the property {key} is reserved", self._prev, condition)
        return properties

    def partition(self) -> commands.PartitionSpec:
        if not self.accept("PARTITION"):
            return ()
        spec = self.enclosed(lambda: (self.name(), self.value() if self.accept("=") else None))
        if len({name.lower() for name, _ in spec}) < len(spec):
            raise self.error("a partition column is given twice", self._prev, "DUPLICATE_KEY")
        return spec

    def column(self) -> T.StructField:
        if self.peek() == "CONSTRAINT" or self.peek(1) in ("KEY", "("):
            self.refuse("constraints")
        column = T.StructField(self.name(), self.data_type())
        while True:
            if self.accept("NOT", "NULL"):
                column.nullable = False
            elif self.accept("DEFAULT"):
                column.metadata[commands.DEFAULT] = self.default()
            elif (comment := self.comment()) is not None:
                column.metadata[commands.COMMENT] = comment
            elif self.peek() == "GENERATED":
                self.refuse("generated columns")
            elif self.peek() in ("PRIMARY", "UNIQUE", "CHECK", "REFERENCES", "CONSTRAINT"):
                self.refuse("constraints")
            elif self.peek() == "COLLATE":
                self.collation()
            else:
                return column

    def collation(self) -> None:
        """The one collation that there is may be named, as SHOW CREATE TABLE does in Spark."""
        self.take()
        if self.name().upper() != "UTF8_BINARY":
            raise unsupported("collations")

    def default(self) -> str:
        # NOT NULL may follow, and NOT would be taken for the start of NOT IN or NOT LIKE.
        words = self.words
        ends = (at for at in range(self.index, len(self.tokens)) if words[at : at + 2] == _NOT_NULL)
        end = next((at for at in ends if words[at - 1] != "IS"), len(self.tokens))
        return self.spelled(lambda: self.before(end, self.value))

    def before(self, end: int, read: Callable[[], Read]) -> Read:
        """What `read` gives when the statement seems to stop at the token `end`."""
        word, self.words[end] = self.words[end], END
        try:
            return read()
        finally:
            self.words[end] = word

    def storage(self, columns: list[T.StructField]) -> commands.Storage:
        """The clauses of a table, in any order. Hive's typed partition columns join `columns`."""
        given: dict[str, Any] = {}
        while clause := self._storage_clause(columns):
            if given.keys() & clause.keys():
                raise self.error("this clause is given twice", self._prev, "DUPLICATE_CLAUSES")
            given |= clause
        layout = {key: given.pop(key) for key in vars(commands.Layout()) if key in given}
        delimiters, stored_as = given.pop("delimiters", None), given.pop("stored_as", None)
        storage = commands.Storage(layout=commands.Layout(**layout), **given)
        if (storage.format or "").lower() == "hive":
            options = {key.lower(): value for key, value in storage.options.items()}
            stored_as = options.pop("fileformat", "textfile").lower()
            delimiters = {"sep": options.pop("fielddelim")} if "fielddelim" in options else {}
            storage = replace(storage, format=None, options=options)
        if stored_as is None and delimiters is None:
            return storage
        if storage.format:
            raise self.error("USING goes with neither STORED AS nor ROW FORMAT", self._prev)
        return _in_hive_format(storage, stored_as or "textfile", delimiters or {})

    def cluster_columns(self) -> tuple[str, ...]:
        return () if self.accept("NONE") else self.names()

    def refuse(self, feature: str) -> NoReturn:
        """For what Spark, too, allows only in formats such as Delta."""
        raise AnalysisException(
            f"rayrdd's tables do not support {feature}.", "UNSUPPORTED_FEATURE.TABLE_OPERATION"
        )

    def _property(self) -> tuple[str, str]:
        key = self.property_key()
        self.accept("=")
        if self.at_text():
            return key, self.given_text()
        if self.peek() not in (NUMBER, "-", "TRUE", "FALSE"):
            self.expected("a value")
        return key, self.spelled(self.operand).lower()

    def _storage_clause(self, columns: list[T.StructField]) -> dict[str, Any]:
        if self.accept("USING"):
            return {"format": ".".join(self.dotted_name())}
        if self.accept("OPTIONS"):
            return {"options": self.properties()}
        if self.accept("LOCATION"):
            return {"location": self.given_text()}
        if self.peek() == "COMMENT":
            return {"comment": self.comment()}
        if self.accept("TBLPROPERTIES"):
            return {"properties": self.table_properties()}
        if self.accept("PARTITIONED", "BY"):
            return {"partition_by": self.enclosed(lambda: self._partition_column(columns))}
        if self.accept("CLUSTER BY"):
            return {"cluster_by": self.cluster_columns()}
        if self.accept("CLUSTERED", "BY"):
            return self._buckets()
        if self.accept("STORED", "AS"):
            return {"stored_as": self.name().lower()}
        if self.accept("ROW", "FORMAT"):
            return {"delimiters": self._delimiters()}
        if self.accept("DEFAULT"):
            self.collation()
            return self._storage_clause(columns)
        if self.peek() in ("SKEWED", "STORED"):
            raise unsupported(f"{self.peek()} BY")
        return {}

    def _partition_column(self, columns: list[T.StructField]) -> str:
        if self.peek(1) == "(":
            raise unsupported(f"partitioning by the transform {self.peek().lower()}")
        if not is_name(self.peek(1)):
            return self.name()
        columns.append(self.column())
        return columns[-1].name

    def _buckets(self) -> dict[str, Any]:
        def ascending() -> str:
            name = self.name()
            self.accept("ASC")
            return name

        keys = self.names()
        order = self.enclosed(ascending) if self.accept("SORTED", "BY") else ()
        self.expect("INTO")
        if not self.accept(NUMBER) or not (count := self.source()).isdigit():
            self.expected("a whole number")
        self.expect("BUCKETS")
        return {"buckets": int(count), "bucket_by": keys, "sort_by": order}

    def _delimiters(self) -> dict[str, str]:
        if not self.accept("DELIMITED"):
            raise unsupported("ROW FORMAT SERDE", "Name a format with USING.")
        options = {}
        if self.accept("FIELDS", "TERMINATED", "BY"):
            options["sep"] = self.string()
        if self.peek() in ("ESCAPED", "COLLECTION", "MAP"):
            raise unsupported(f"ROW FORMAT DELIMITED with {self.peek()}")
        if self.accept("LINES", "TERMINATED", "BY") and self.string() != "\n":
            raise self.error("lines must be terminated by '\\n'", self._prev)
        if self.accept("NULL", "DEFINED", "AS"):
            options["nullValue"] = self.string()
        return options


def _in_hive_format(
    storage: commands.Storage, stored_as: str, delimiters: dict[str, str]
) -> commands.Storage:
    if storage.layout.partition_by:  # Whatever the session's mode, Hive's tables go by this one.
        storage = replace(storage, options={"partitionOverwriteMode": "dynamic", **storage.options})
    if stored_as != "textfile":
        return replace(storage, format=stored_as)
    skipped = storage.properties.get("skip.header.line.count", "0")
    if skipped not in ("0", "1"):
        raise unsupported(f"skip.header.line.count={skipped}")
    header = {"header": "true"} if skipped == "1" else {}
    options = {**_HIVE_TEXT, **delimiters, **header, **storage.options}
    return replace(storage, format="csv", options=options)
