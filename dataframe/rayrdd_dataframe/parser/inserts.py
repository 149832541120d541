"""INSERT, with what may stand before it."""

from dataclasses import replace

from rayrdd_dataframe import commands, queries
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.parser.clauses import ClauseParser
from rayrdd_dataframe.parser.dialect import QueryParser

_BEFORE_A_NAME = (".", "AS", ",", "BY", "FROM", "JOIN", "SELECT")


class InsertParser(ClauseParser):
    def insert_positions(self) -> list[int]:
        """The tokens ahead that begin an INSERT."""
        words = self.words
        return [
            at
            for at in range(self.index, len(self.tokens))
            if words[at] == "INSERT"
            and words[at + 1] in ("INTO", "OVERWRITE")
            and words[at - 1] not in _BEFORE_A_NAME
        ]

    def insert(self) -> commands.Insert:
        """The clauses before the first INSERT become part of each one's query."""
        starts = self.insert_positions()
        ahead = range(self.index, starts[0])
        nested = {at for one in ahead for at in range(one, self.closing.get(one, one))}
        source = next((at for at in ahead if self.words[at] == "FROM" and at not in nested), None)
        shared = self._shared_query(source, starts[0]) if ahead else None
        self._advance(len(ahead))
        writes = []
        for end in [*starts[1:], len(self.tokens)] if source is not None else [len(self.tokens)]:
            destination = self._destination()
            writes.append((destination, self._joined(shared, self.before(end, self.query))))
        return commands.Insert(writes)

    def _shared_query(self, source: int | None, end: int) -> queries.Query:
        """`WITH ... SELECT * FROM ...`, with whichever of the two clauses the statement has."""
        first, middle, last = (
            self.tokens[at].start for at in (self.index, end if source is None else source, end)
        )
        text = f"{self.text[first:middle]} SELECT * {self.text[middle:last]}"
        return QueryParser(text).read(QueryParser.query)

    def _joined(self, shared: queries.Query | None, own: queries.Query) -> queries.Query:
        if isinstance(shared, queries.With):
            return replace(shared, query=self._joined(shared.query, own))
        if not isinstance(shared, queries.Select) or shared.source is None:
            return own
        if not isinstance(own, queries.Select) or own.source or shared.where:
            raise self.error("after FROM ... INSERT comes a SELECT with no FROM", self._prev)
        return replace(own, source=shared.source)

    def _destination(self) -> commands.Destination | commands.Storage:
        self.expect("INSERT")
        overwrite = self.take() == "OVERWRITE"
        if overwrite and (self.accept("LOCAL", "DIRECTORY") or self.accept("DIRECTORY")):
            location = self.given_text() if self.at_text() else None
            storage = self.storage([])
            if storage.format is None:
                raise unsupported("INSERT OVERWRITE DIRECTORY with no format", "Add USING csv.")
            return replace(storage, location=location)
        self.accept("TABLE")
        name = self.dotted_name()
        has_options = self.peek() == "WITH" and self.peek(1) == "(" and self.accept("WITH")
        options = self.properties() if has_options else {}
        partition, if_not_exists = self.partition(), self.if_not_exists()
        where = self.value() if not overwrite and self.accept("REPLACE", "WHERE") else None
        if self.peek() == "REPLACE":
            self.refuse("INSERT ... REPLACE")
        by_name = self.accept("BY", "NAME")
        columns = self.names() if self.peek() == "(" and not self.at_subquery() else ()
        return commands.Destination(
            name,
            overwrite or bool(where),
            partition,
            columns,
            by_name,
            if_not_exists,
            options,
            where,
        )
