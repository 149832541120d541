"""Column names: reading them from text, and the ones that Spark generates."""

import datetime
import re
from collections.abc import Mapping
from decimal import Decimal

from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.java_numbers import java_double
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.functions.lambdas import VARIABLE_NAME
from rayrdd_dataframe.functions.registry import FUNCTIONS

_PART = r"`(?:[^`]|``)*`|[^.`]+"
_NAME = re.compile(rf"(?:{_PART})(?:\.(?:{_PART}))*")
_INTERVAL_UNITS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000)


def parse_name(text: str) -> syntax.Name | syntax.Star:
    """`a.b`, `a.*` or a name in backticks."""
    if text and not _NAME.fullmatch(text):
        raise AnalysisException(
            f"Cannot read the column name {text!r}. Put a name with a dot in backticks.",
            "INVALID_ATTRIBUTE_NAME_SYNTAX",
        )
    written = re.findall(_PART, text) or [""]
    parts = tuple(one[1:-1].replace("``", "`") if one[:1] == "`" else one for one in written)
    return syntax.Star(parts[:-1]) if written[-1] == "*" else syntax.Name(parts)


def column_name(node: syntax.Node, known: Mapping[syntax.Node, str]) -> str:
    """The name of a select item. A column keeps its own, even through casts."""
    inner = node
    while isinstance(inner, syntax.Cast):
        inner = inner.child
    match inner:
        case syntax.Name(parts):
            return parts[-1]
        case syntax.Bound(name) | syntax.Alias(names=(name, *_)):
            return name
    return written_name(node, known)


def written_name(node: syntax.Node, known: Mapping[syntax.Node, str] | None = None) -> str:
    """An expression as Spark prints it. `known` has the nodes whose text depends on their types."""
    if known and node in known:
        return known[node]

    def text(child: syntax.Node) -> str:
        return written_name(child, known)

    match node:
        case syntax.Name(parts):
            return ".".join(parts)
        case syntax.Bound(name):
            return name
        case syntax.Star(qualifier):
            return ".".join((*qualifier, "*"))
        case syntax.Several(items):
            return ", ".join(map(text, items))
        case syntax.Constant():
            return _constant(node)
        case syntax.Call() if node.routine and node.routine.display:
            return str(node.routine.display())
        case syntax.Call(name, arguments) if node.routine:
            return f"{name}({', '.join(map(text, arguments))})"
        case syntax.Call(name, arguments, distinct, condition):
            names = [text(argument) for argument in arguments]
            names[:1] = ["DISTINCT " * distinct + first for first in names[:1]]
            only = f" FILTER (WHERE {text(condition)})" if condition else ""
            return _call(name.lower(), names, list(map(text, node.order))) + only
        case syntax.Named(name, child):
            return f"{name} => {text(child)}"
        case syntax.Lambda(parameters, body):
            return f"lambdafunction({', '.join([text(body), *[VARIABLE_NAME] * len(parameters)])})"
        case syntax.Cast(child, kind, lenient):
            return f"{'TRY_' * lenient}CAST({text(child)} AS {T.sql_name(kind)})"
        case syntax.Extract(child, key):
            return f"{text(child)}[{text(key)}]"
        case syntax.Alias(child, names):
            return (
                f"{text(child)} AS {names[0] if len(names) == 1 else '(' + ', '.join(names) + ')'}"
            )
        case syntax.Order(child, ascending, nulls_first):
            nulls = "FIRST" if nulls_first else "LAST"
            return f"{text(child)} {'ASC' if ascending else 'DESC'} NULLS {nulls}"
        case syntax.Outer(child):
            return text(child)
        case syntax.Over():
            return over_name(node, "", known)
        case syntax.Subquery(kind):
            return "scalarsubquery()" if kind == "scalar" else f"{kind}()"
        case syntax.Table():
            return "TABLE"
    return "?"


def over_name(node: syntax.Over, frame: str, known: Mapping[syntax.Node, str] | None) -> str:
    clauses = [
        f"{keyword} BY {', '.join(written_name(one, known) for one in nodes)}"
        for keyword, nodes in (("PARTITION", node.partition), ("ORDER", node.order))
        if nodes
    ]
    return f"{written_name(node.function, known)} OVER ({' '.join([*clauses, frame]).strip()})"


def _call(name: str, arguments: list[str], keys: list[str]) -> str:
    if name == "count" and arguments == ["*"]:
        return "count(1)"
    function = FUNCTIONS.get(name)
    if function and function.within_group and keys:
        return function.within_group.display(name, keys, *arguments)
    if function and function.display and function.accepts(len(arguments)):
        return function.display(*arguments)
    return f"{name}({', '.join(arguments)})"


def _constant(node: syntax.Constant) -> str:
    value, kind = node.value, node.type
    if node.text and kind:
        return f"{T.sql_name(kind)} '{value}'"
    if isinstance(kind, T.DayTimeIntervalType | T.YearMonthIntervalType) and value is not None:
        return f"INTERVAL '{_interval(value, kind)}'{T.sql_name(kind).removeprefix('INTERVAL')}"
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case bytes() | bytearray():
            return f"X'{value.hex().upper()}'"
        case datetime.date():
            return f"{'TIMESTAMP' if isinstance(value, datetime.datetime) else 'DATE'} '{value}'"
        case float():
            return java_double(float(value))
        case Decimal():
            return f"{value:f}"
    return str(value)


def _interval(value: int, kind: T.DayTimeIntervalType | T.YearMonthIntervalType) -> str:
    is_months = isinstance(kind, T.YearMonthIntervalType)
    units, separators = ((12, 1), "-") if is_months else (_INTERVAL_UNITS, " ::")
    text, left = "-" * (value < 0), abs(value)
    for field in range(kind.startField, kind.endField + 1):
        amount, left = divmod(left, units[field])
        text += separators[field - 1] if field > kind.startField else ""
        text += str(amount) if is_months or field == 0 else f"{amount:02}"
    return text + (f".{left:06}".rstrip("0") if left else "")
