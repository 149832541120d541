"""`explain`: a backend that runs nothing, and writes down the stages that it is asked for."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import TRUE, Attribute
from rayrdd_dataframe.optimizer import estimates
from rayrdd_dataframe.plan import (
    Computing,
    Filter,
    GroupBy,
    Item,
    Join,
    Limit,
    Plan,
    Project,
    Scan,
    Sort,
    Transform,
)
from rayrdd_dataframe.planner.fragments import (
    Backend,
    Dataset,
    Exchanged,
    Feed,
    Fragment,
    Piece,
    Step,
)
from rayrdd_dataframe.sources import Source

Origin = Callable[[Dataset], str | None]
"""Names the stage that a feed comes from."""

_BRIEF_COLUMNS = 400
_BRIEF_LINES = 200


class Describer(Backend):
    """Sizes are estimates here. A real run may choose otherwise from the sizes that it sees."""

    def __init__(self, real: Backend) -> None:
        self.slots, self.nodes = real.slots, real.nodes
        self._real = real
        self._stages: list[str] = []

    def text(self, last: Fragment) -> str:
        """The last stage, and then those that feed it, each with its number of tasks."""
        earlier = self._stages[::-1]
        return "\n".join([f"{tree(last.plan)}\n(the last stage: {_tasks(last)})\n", *earlier])

    def run(self, fragment: Fragment, destination: str = "") -> Dataset:
        name = f"stage {len(self._stages)}"
        self._stages.append(
            f"{name.title()}: {_tasks(fragment)}{destination}\n{tree(fragment.plan)}\n"
        )
        return name

    def exchange(self, fragment: Fragment, buckets: int, description: str) -> Exchanged:
        name = self.run(fragment, f", to Exchange {description}")
        sizes = [dict.fromkeys(range(buckets), int(estimates.size(fragment.plan) / buckets))]
        return Exchanged(name, fragment.plan, buckets, lambda: sizes, f"Exchange {description}")

    def deal(self, fragment: Fragment) -> Exchanged:
        return self.exchange(fragment, self.slots, "in order")

    def rotate(self, fragment: Fragment, buckets: int) -> Exchanged:
        return self.exchange(fragment, buckets, "even")

    def python(self, step: Step, inputs: Sequence[Fragment], barrier: bool) -> Dataset:
        return ", ".join([self.run(one, ", to Python in the same task") for one in inputs])

    def read(self, exchanged: Exchanged, pieces: Sequence[Piece]) -> Dataset:
        return exchanged.handle

    def collect(self, fragment: Fragment) -> None:
        return None

    def open(
        self, source: Source, columns: Sequence[int], parts: int | None
    ) -> tuple[Dataset, int]:
        return None, parts or source.partitions

    def table(self, columns: Any, schema: T.StructType) -> Source:
        return self._real.table(columns, schema)

    def concatenate(self, datasets: Sequence[Dataset]) -> Dataset:
        return ", ".join(datasets)

    def coalesce(self, dataset: Dataset, width: int) -> Dataset:
        return dataset

    def number(self, fragment: Fragment, seeds: Sequence[int]) -> Dataset:
        return self.run(fragment)


def tree(plan: Plan, *, sized: bool = False, brief: bool = False, origin: Origin = str) -> str:
    """With `brief`, its length is bounded, however many columns and constants the plan has."""

    def line(node: Plan) -> str:
        text = describe(node, origin) + (_statistics(node) if sized else "")
        if brief and len(text) > _BRIEF_COLUMNS:
            return text[:_BRIEF_COLUMNS].rpartition(" ")[0] + " ..."
        return text

    lines = _lines(plan, "", "", line)
    if brief:
        return "\n".join([*islice(lines, _BRIEF_LINES), *("..." for _ in islice(lines, 1))])
    return "\n".join(lines)


def _tasks(fragment: Fragment) -> str:
    return f"{fragment.width} task{'s' * (fragment.width != 1)}"


def _lines(plan: Plan, first: str, rest: str, line: Callable[[Plan], str]) -> Iterator[str]:
    if isinstance(plan, Project) and all(isinstance(value, Attribute) for _, value in plan.items):
        yield from _lines(plan.child, first, rest, line)  # It only picks or renames columns.
        return
    yield first + line(plan)
    for child in plan.children:
        is_last = child is plan.children[-1]
        yield from _lines(
            child, rest + ("+- " if is_last else ":- "), rest + ("   " if is_last else ":  "), line
        )


def _statistics(plan: Plan) -> str:
    return f", Statistics(rows={estimates.rows(plan):,.0f}, bytes={estimates.size(plan):,.0f})"


def describe(plan: Plan, origin: Origin = str) -> str:
    """One node, on one line."""
    name = type(plan).__name__
    match plan:
        case Scan(source, attributes):
            stage = origin(source.dataset) if isinstance(source, Feed) and source.dataset else None
            name = f"{source.scan_name} from {stage}" if stage else source.scan_name
            return f"{name} [{', '.join(map(str, attributes))}]"
        case Transform(inputs, function):
            keys = [f" by [{', '.join(map(str, one.keys))}]" for one in inputs if one.keys]
            return f"{name} {function.name}{' and'.join(keys)}"
        case Computing(_, items):
            return f"{name} {_items(items)}"
        case GroupBy(_, keys, aggregates):
            return f"Aggregate by {_items(keys)}: {_items(aggregates)}"
        case Filter(_, condition):
            return f"Filter {condition}"
        case Join(_, _, kind, condition):
            return f"Join {kind}" + (f" on {condition}" if condition != TRUE else "")
        case Sort(_, keys):
            return f"Sort [{', '.join(map(str, keys))}]"
        case Limit(_, count, offset):
            return f"Limit {'all' if count is None else count}" + (
                f" after {offset}" if offset else ""
            )
    return name


def _items(items: Sequence[Item]) -> str:
    texts = (str(column) if column == value else f"{value} AS {column}" for column, value in items)
    return f"[{', '.join(texts)}]"
