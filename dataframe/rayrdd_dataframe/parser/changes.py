"""The statements that only a Delta table takes: UPDATE, DELETE, MERGE, VACUUM and its history."""

from collections.abc import Sequence

from rayrdd_dataframe import commands
from rayrdd_dataframe.commands import Assignments, Command, Parts
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.parser.clauses import ClauseParser
from rayrdd_dataframe.parser.cursor import END, is_name
from rayrdd_dataframe.parser.translate import translate_query
from rayrdd_dataframe.syntax import Node, quoted


class ChangeParser(ClauseParser):
    def delete(self) -> Command:
        self.expect("FROM")
        return commands.Delete(self.dotted_name(), self._alias("WHERE"), self._condition("WHERE"))

    def update(self) -> Command:
        name, alias = self.dotted_name(), self._alias("SET")
        self.expect("SET")
        values = self._settings()
        return commands.Update(name, alias, self._condition("WHERE"), values)

    def merge(self) -> Command:
        evolves = self.accept("WITH", "SCHEMA", "EVOLUTION")
        self.expect("INTO")
        name, alias = self.dotted_name(), self._alias("USING")
        self.expect("USING")
        source = translate_query(self._parse_table() or self.expected("a table"), in_from=True)
        self.expect("ON")
        on, whens = self.value(), [self._when()]
        while self.peek() != END:
            whens.append(self._when())
        return commands.Merge(name, alias, source, on, whens, evolves)

    def vacuum(self) -> Command:
        name, hours = self._name_or_path(), None
        if self.accept("RETAIN"):
            hours = self._amount()
            self.expect("HOURS")
        if self.peek() in ("DRY", "LITE", "FULL", "USING"):
            raise unsupported(f"VACUUM with {self.peek().replace('DRY', 'DRY RUN')}")
        return commands.Vacuum(name, hours)

    def describe_log(self) -> Command:
        if self.take() == "DETAIL":
            return commands.DescribeDetail(self._name_or_path())
        name = self._name_or_path()
        return commands.DescribeHistory(name, int(self._amount()) if self.accept("LIMIT") else None)

    def _name_or_path(self) -> Parts:
        return (commands.DELTA, self.given_text()) if self.at_text() else self.dotted_name()

    def _alias(self, next_keyword: str) -> str | None:
        is_bare = is_name(self.peek()) and self.peek() != next_keyword
        return self.name() if self.accept("AS") or is_bare else None

    def _condition(self, keyword: str) -> Node | None:
        return self.value() if self.accept(keyword) else None

    def _when(self) -> commands.When:
        self.expect("WHEN")
        case: commands.Case = "not matched" if self.accept("NOT") else "matched"
        self.expect("MATCHED")
        if case == "not matched" and not self.accept("BY", "TARGET"):
            case = "not matched by source" if self.accept("BY", "SOURCE") else case
        condition = self._condition("AND")
        self.expect("THEN")
        if case != "not matched" and self.accept("DELETE"):
            return commands.When(case, condition, None)
        self.expect(*(["INSERT"] if case == "not matched" else ["UPDATE", "SET"]))
        if case != "not matched by source" and self.accept("*"):
            return commands.When(case, condition, "*")
        values = self._inserted() if case == "not matched" else self._settings()
        return commands.When(case, condition, values)

    def _settings(self) -> Assignments:
        def setting() -> tuple[Parts, Node]:
            name = self.dotted_name()
            self.expect("=")
            return name, self.value()

        return self._assignments(self.separated(setting))

    def _inserted(self) -> Assignments:
        names = self.enclosed(self.dotted_name)
        self.expect("VALUES")
        values = self.enclosed(self.value)
        if len(names) != len(values):
            raise self.error(f"{len(names)} columns are given {len(values)} values", self._prev)
        return self._assignments(list(zip(names, values)))

    def _assignments(self, pairs: Sequence[tuple[Parts, Node]]) -> Assignments:
        values = {quoted(*name): value for name, value in pairs}
        if len(values) < len(pairs):
            raise self.error("a column is set twice", self._prev, "DUPLICATE_ASSIGNMENTS")
        return values
