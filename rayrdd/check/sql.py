"""Checking SQL text with rayrdd's parser, and its functions' names with the analyzer."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Sequence

from rayrdd.check.findings import Report, Span, Unit
from rayrdd.check.values import HOLE, Constant
from rayrdd.errors import ParseException, PySparkException, PySparkNotImplementedError
from rayrdd.sql.conf import try_setting
from rayrdd.sql.readwriter import require_format
from rayrdd_dataframe import commands, queries, syntax
from rayrdd_dataframe.analyzer.resolver import Context
from rayrdd_dataframe.analyzer.sql import analyze, one_row
from rayrdd_dataframe.functions.registry import FUNCTIONS
from rayrdd_dataframe.marks import NO_JVM, Sql
from rayrdd_dataframe.parser import parse_expression, parse_query, parse_statement, split_statements

# What is filled in before the text is parsed: `${key}`, `{name}`, and a template's `{{ name }}`.
_FIELD = re.compile(r"\{\{[^{}]*\}\}|\$?\{[^{}\s\'\"]*\}")
# A hole may stand for a name, a number, a string, a clause or a whole query.
_FILLINGS = (HOLE, "1", f"'{HOLE}'", "", "SELECT 1")
_POSITION = re.compile(r" at line \d+, column \d+")


def check_script(unit: Unit, report: Report) -> None:
    script, done, line = "\n".join(unit.lines), 0, 1
    for statement in split_statements(script):
        start = script.index(statement, done)
        first = line + script.count("\n", done, start)
        done, line = start + len(statement), first + statement.count("\n")
        numbered = enumerate(statement.split("\n"), first)
        code = (at for at, text in numbered if text.strip()[:2] not in ("", "--"))
        span = Span(unit, next(code, line), line)
        check(Sql.STATEMENT, Constant(statement, (span,)), report)


def check(role: Sql, source: Constant, report: Report) -> None:
    checker, text = _Checker(source.spans, source.is_doubtful, report), str(source.value)
    match role:
        case _ if not text.strip():  # A default, which the program tests for.
            pass
        case Sql.STATEMENT:
            checker.text(functools.partial(parse_statement, evaluate=lambda _: HOLE), text)
        case Sql.EXPRESSION:
            checker.text(parse_expression, text)
        case Sql.FUNCTION:
            checker.node(syntax.Call(text))
        case Sql.NEW_FUNCTION:
            report.defined.add(("function", text.lower()))


@dataclasses.dataclass
class _Checker:
    spans: Sequence[Span]
    is_doubtful: bool
    report: Report

    def text(self, parse: Callable[[str], object], text: str) -> None:
        text = _FIELD.sub(HOLE, text)
        for filling in _FILLINGS:
            try:
                tree = parse(text.replace(HOLE, filling))
            except PySparkException as error:
                if not (isinstance(error, ParseException) and (self.is_doubtful or HOLE in text)):
                    self._note(error)
                    return
            else:
                for node in _walk(tree):
                    self.node(node)
                return

    def node(self, node: object) -> None:
        match node:
            case syntax.Call(name):
                name = name.lower().rpartition(".")[2]
                if name not in FUNCTIONS and HOLE not in name and (error := _lack_of(name)):
                    pattern = rf"\b{re.escape(name)}`?\s*\("
                    self.report.add(self.spans, error, ("function", name), pattern)
            case commands.CreateFunction(name=parts, kind=kind, body=body):
                self.report.defined.add(("function", parts[-1].lower()))
                if kind == "java":
                    self._note(NO_JVM.error())
                else:
                    self.text(parse_query, body if kind == "table" else f"SELECT ({body}\n)")
            case commands.CreateView(text=str(text)) | commands.AlterView(text=str(text)):
                self.text(parse_query, text)
            case commands.Cache(text=str(text)):
                self.text(parse_query, text)
            case commands.Storage(format=str(name)):
                check_text(require_format, name, (), self.spans, self.report)
            case commands.Set(str(key), str(value)):
                check_text(try_setting, key, (value,), self.spans, self.report)

    def _note(self, error: PySparkException) -> None:
        message, *excerpt = str(error.args[0]).split("\n")
        if HOLE not in message.lower():
            pattern = re.escape(excerpt[0].strip()) if excerpt else None
            shortened = PySparkException(_POSITION.sub(" in SQL", message))
            self.report.add(self.spans, shortened, pattern=pattern)


def check_text(
    refuse: Callable[..., object],
    text: str,
    others: Sequence[object],
    spans: Sequence[Span],
    report: Report,
) -> None:
    """Put the name of a format, a setting or the like to the function that would refuse it."""
    if not any(HOLE in str(one) or _FIELD.search(str(one)) for one in (text, *others)):
        try:
            refuse(text, *others)
        except PySparkException as error:
            report.add(spans, error, ("format", text.lower()))


@functools.cache
def _lack_of(name: str) -> PySparkException | None:
    """Why there is no such function. The analyzer knows some that the registry does not."""
    try:
        analyze(queries.TableFunction(syntax.Call(name)), Context(analyze, lambda _: one_row(), 1))
    except PySparkException as error:
        if isinstance(error, PySparkNotImplementedError):
            return error
        if error.getCondition() == "UNRESOLVED_ROUTINE":
            return PySparkException(f"{error.args[0]} A UDF can supply it.")
    return None


def _walk(tree: object) -> Iterator[object]:
    pending, seen = [tree], set()
    while pending:
        node = pending.pop()
        if isinstance(node, tuple | list):
            pending += node
        elif dataclasses.is_dataclass(node) and id(node) not in seen:
            seen.add(id(node))  # The parser may use one node in several places.
            yield node
            # A hint is written as a call, but is of no function.
            parts = (one.name for one in dataclasses.fields(node) if one.name != "hints")
            pending += [getattr(node, name) for name in parts]
