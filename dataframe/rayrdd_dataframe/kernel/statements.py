"""A fragment's plan as one DuckDB statement."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.builtin_sources import Values
from rayrdd_dataframe.expressions import TRUE, ArrowFunction, Expr, Windowed, functions_in
from rayrdd_dataframe.kernel import hashing, sharing, zeros
from rayrdd_dataframe.kernel.rendering import column, render, sort_key
from rayrdd_dataframe.plan import (
    Filter,
    Generate,
    GroupBy,
    Item,
    Join,
    Limit,
    Plan,
    Project,
    Scan,
    Sort,
    Union,
    Window,
    named,
    passing,
)
from rayrdd_dataframe.sources import KernelSource

# `rendering.quote` lets no NUL into a statement, so this can mark the place of each scan.
_SLOT = "\0"
_QUOTED_OR_NUMBERED = re.compile(r"""'[^']*'|"[^"]*"|\b([cv]\d+)\b""")
_NO_COLUMNS = "NULL::INTEGER AS nothing"
_MIRRORED = {
    "inner": "JOIN",
    "left": "RIGHT JOIN",
    "right": "LEFT JOIN",
    "full": "FULL JOIN",
    "semi": "JOIN BY (TYPE right_semi)",
    "anti": "JOIN BY (TYPE right_anti)",
}


@dataclass(frozen=True)
class Statement:
    """What a task needs besides its SQL. Its inputs are called input0, input1, ..."""

    inputs: Sequence[Sequence[T.DataType]]
    outputs: Sequence[T.DataType]
    functions: Sequence[ArrowFunction]
    has_negative_zero: bool
    #: See `hashing.largest_grouping`.
    grouping: tuple[int, int]


def renumbered(sql: str) -> str:
    """Equal for statements that differ only in the ids of their columns and variables."""
    numbers: dict[str, int] = {}

    def change(found: re.Match[str]) -> str:
        return f"#{numbers.setdefault(found[1], len(numbers))}" if found[1] else found[0]

    return _QUOTED_OR_NUMBERED.sub(change, sql)


class Rendered:
    """A plan's SQL, with the shares of files left open until the partition is known."""

    def __init__(self, plan: Plan, shares: bool = True) -> None:
        if not isinstance(plan, Project) and not all(one.output for one in plan.walk()):
            # An input without columns has a stand-in, which `SELECT *` would pass on.
            plan = Project(plan, passing(plan.output))
        if negative := zeros.negative_zeros(plan):
            plan = zeros.as_columns(plan, negative)
        self._scans: list[Scan] = []
        shared = sharing.share_work(plan, _text_of) if shares else plan
        self._shared = sharing.shared_nodes(shared)
        self._definitions: dict[Plan, str] = {}
        query = self._query(shared)
        if self._definitions:
            texts = enumerate(self._definitions.values())
            definitions = (f"shared{number} AS MATERIALIZED ({text})" for number, text in texts)
            query = f"WITH {', '.join(definitions)} {query}"
        self._texts = query.split(_SLOT)
        #: The scans that read the statement's inputs.
        self.feeds = [one for one in self._scans if not isinstance(one.source, KernelSource)]
        self.statement = Statement(
            inputs=[[attribute.type for attribute in one.output] for one in self.feeds],
            outputs=[attribute.type for attribute in plan.output],
            functions=_functions(plan),
            has_negative_zero=bool(negative),
            grouping=hashing.largest_grouping(plan),
        )

    def statement_for(self, parts: int) -> Statement:
        slots, slot_bytes = self.statement.grouping
        return replace(self.statement, grouping=(slots // parts, slot_bytes))

    def sql(self, part: int, parts: int) -> str:
        texts, inputs = list(self._texts), iter(range(len(self.feeds)))
        selects = [
            one.source.select(one.columns, part, parts)
            if isinstance(one.source, KernelSource)
            else f"FROM input{next(inputs)}"
            for one in self._scans
        ]
        texts[1::2] = [selects[int(slot)] for slot in texts[1::2]]
        return "".join(texts)

    def _from(self, plan: Plan, alias: str = "t") -> str:
        if plan not in self._shared:
            return self._read(plan, alias)
        if plan not in self._definitions:
            self._definitions[plan] = f"FROM {self._read(plan, 't')}"
        return f"shared{list(self._definitions).index(plan)} {alias}"

    def _read(self, plan: Plan, alias: str) -> str:
        if not isinstance(plan, Scan):
            return f"({self._query(plan)}) {alias}"
        self._scans.append(plan)
        names = ", ".join(map(column, plan.output)) or "nothing"
        return f"({_SLOT}{len(self._scans) - 1}{_SLOT}) {alias}({names})"

    def _query(self, plan: Plan) -> str:
        match plan:
            case Project(child, items):
                return f"SELECT {_list(items) or _NO_COLUMNS} FROM {self._from(child)}"
            case Window():
                return self._window(plan)
            case Generate(child, items):
                return f"SELECT *, {_list(items, 'unnest({})')} FROM {self._from(child)}"
            case Filter(child, condition):
                return f"FROM {self._from(child)} WHERE {render(condition)}"
            case GroupBy(child, keys, aggregates):
                positions = ", ".join(str(at) for at in range(1, len(keys) + 1)) or "()"
                selected = _list((*map(zeros.unsigned_key, keys), *aggregates)) or _NO_COLUMNS
                return f"SELECT {selected} FROM {self._from(child)} GROUP BY {positions}"
            case Sort(child, keys):
                order = ", ".join(map(sort_key, keys))
                return f"FROM {self._from(child)} ORDER BY {order}"
            case Limit(child, count, offset):
                source = (
                    self._query(child) if isinstance(child, Sort) else f"FROM {self._from(child)}"
                )
                return f"{source} LIMIT {'ALL' if count is None else count} OFFSET {offset}"
            case Union(inputs, attributes):
                branches = " UNION ALL ".join(f"({self._query(one)})" for one in inputs)
                return f"FROM ({branches}) t({', '.join(map(column, attributes)) or 'nothing'})"
            case Join():
                return self._join(plan)
        assert isinstance(plan, Scan), f"the planner has left a {type(plan).__name__}"
        return f"FROM {self._from(plan)}"

    def _window(self, plan: Window) -> str:
        # DuckDB refuses a key that can raise, so computed keys become columns first.
        windows = [one for one in plan.expressions if isinstance(one, Windowed)]
        keys = (k for one in windows for k in (*one.partition, *(o.expression for o in one.order)))
        distances = (far for one in windows if one.frame for far in one.frame.distances)
        computed = {key: named(key) for key in (*keys, *distances) if key.children}
        columns = {key: column for key, (column, _) in computed.items()}
        child = Project(plan.child, (*passing(plan.child.output), *computed.values()))
        items = [(name, value.substitute(columns)) for name, value in plan.items]
        selected = _list([*passing(plan.child.output), *items])
        return f"SELECT {selected} FROM {self._from(child if computed else plan.child)}"

    def _join(self, plan: Join) -> str:
        if plan.mark:
            left, right = self._from(plan.left, "l"), self._from(plan.right, "r")
            test = f"EXISTS (FROM {right} WHERE {_join_condition(plan)})"
            return f"SELECT *, {test} AS {column(plan.mark)} FROM {left}"
        probed, hashed = hashing.probed_and_hashed(plan)
        probing, table = self._from(probed, "l"), self._from(hashed, "r")
        if probed is not plan.left:
            joined = f"{probing} {_MIRRORED[plan.kind]} {table} ON {_join_condition(plan)}"
            return f"SELECT {_list(passing(plan.output)) or _NO_COLUMNS} FROM {joined}"
        if plan.kind == "inner" and plan.condition == TRUE:
            return f"FROM {probing}, {table}"
        return f"FROM {probing} {plan.kind} JOIN {table} ON {_join_condition(plan)}"


def _text_of(plan: Plan) -> str:
    return renumbered(Rendered(plan, shares=False).sql(0, 1))


def _join_condition(plan: Join) -> str:
    """Equalities stand apart, where the kernel can hash them, from whatever must be guarded."""
    parts, keys = logic.conjuncts(plan.condition), hashing.key_conditions(plan)
    return " AND ".join(map(render, [*keys, logic.all_of(p for p in parts if p not in keys)]))


def _list(items: Iterable[Item], form: str = "{}") -> str:
    return ", ".join([f"{form.format(render(value))} AS {column(name)}" for name, value in items])


def _functions(plan: Plan) -> list[ArrowFunction]:
    roots: list[Expr] = []
    for node in plan.walk():
        roots += node.expressions
        if isinstance(node, Scan) and isinstance(node.source, Values):
            roots += (cell for row in node.source.cells for cell in row)
    return functions_in(roots)
