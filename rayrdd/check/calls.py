"""Checking a call of rayrdd's own against its signature, and the marks in its annotations."""

import inspect
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rayrdd.check import product, sql
from rayrdd.check.findings import Report, Span
from rayrdd.check.values import Constant, OwnFunction, Real, Several, Value, texts_in
from rayrdd.errors import PySparkTypeError
from rayrdd_dataframe.marks import Checked, Sql, Unsupported


class Arguments(NamedTuple):
    positional: Sequence[Value] = ()
    named: Mapping[str, Value] = {}
    #: What a star unpacks after the positional ones.
    unpacked: Value = None


def check_call(
    callee: Real,
    arguments: Arguments,
    span: Span,
    report: Report,
    call_back: Callable[[OwnFunction, Arguments], object],
) -> Value:
    """Note what is wrong with a call, and give its result."""
    function = callee.thing
    if isinstance(function, Unsupported):
        report.add([span], function.error())
        return None
    if hints := product.hints(function) if callable(function) else None:
        try:
            given = _bind(callee, arguments)
        except TypeError as error:
            message = f"rayrdd's {callee.name} does not take these arguments: {error}."
            report.add([span], PySparkTypeError(message))
            given = {}
        for name, value in given.items():
            for mark in _marks_in(hints.get(name)):
                _check_marked(mark, value, given, report)
            if isinstance(value, OwnFunction) and any(passed := _passed_by(hints.get(name))):
                call_back(value, Arguments(passed))
    if isinstance(function, type):
        return product.instance_of(function)
    return product.result(function, callee.receiver) if hints else None


def _bind(callee: Real, arguments: Arguments) -> dict[str, Value]:
    signature = inspect.signature(callee.thing)
    positional = [None] * bool(callee.receiver) + list(arguments.positional)
    given = signature.bind_partial(*positional, **arguments.named).arguments
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            rest = [*given.get(name, ()), arguments.unpacked]
            given[name] = Several(tuple(text for one in rest for text in texts_in(one)))
        elif parameter.kind is parameter.VAR_KEYWORD:
            given.pop(name, None)
    return given


def _check_marked(
    mark: Sql | Checked, value: Value, given: Mapping[str, Value], report: Report
) -> None:
    for text in texts_in(value):
        if isinstance(mark, Sql):
            sql.check(mark, text, report)
            continue
        others = [one.value for one in map(given.get, mark.others) if isinstance(one, Constant)]
        if len(others) == len(mark.others):
            sql.check_text(mark.refuse, str(text.value), others, text.spans, report)


def _marks_in(hint: Any) -> Iterator[Sql | Checked]:
    if isinstance(hint, Sql | Checked):
        yield hint
    for inner in typing.get_args(hint):
        yield from _marks_in(inner)


def _passed_by(hint: Any) -> list[Value]:
    """The arguments that a parameter of this type is called with."""
    if typing.get_origin(hint) is not Callable:
        return []
    leading = typing.get_args(hint)[0]
    kinds = leading if isinstance(leading, list) else typing.get_args(leading)
    return [product.instance_of(kind) for kind in kinds]
