"""Lineage as text."""

from rayrdd.engine.application import Application
from rayrdd.engine.lineage import Dataset, Vertex
from rayrdd.ui.units import byte_text


def describe(dataset: Dataset) -> str:
    name = f"{dataset.name} " if dataset.name else ""
    return f"{name}{dataset.recipe.kind}[{dataset.id}] at {dataset.label}"


def debug_string(root: Dataset, level: str, engine: Application) -> str:
    """One line for each dataset. An ancestor that is reached twice is expanded once."""
    lines: list[str] = []
    expanded: set[Dataset] = set()
    # Each entry has its stage's margin, and the margin of the stage after it if it starts one.
    stack: list[tuple[Dataset, str, str | None]] = [(root, " |  ", "")]
    while stack:
        dataset, margin, outer = stack.pop()
        lead = margin if outer is None else f"{outer}({dataset.num_partitions}) "
        suffix = f" [{level if root.storage else ''}]" if dataset is root else " []"
        lines.append(lead + describe(dataset) + suffix)
        if dataset.storage and (use := engine.cache_use(dataset)).partitions:
            sizes = f"MemorySize: {byte_text(use.memory)}; DiskSize: {byte_text(use.disk)}"
            lines.append(f"{margin}    CachedPartitions: {use.partitions}; {sizes}")
        if dataset in expanded:
            continue
        expanded.add(dataset)
        for parent in reversed(dataset.parents):
            if isinstance(parent, Dataset):
                stack.append((parent, margin, None))
            else:
                stack.append((_map_side(parent), "   " + margin, margin[:-3] + "+-"))
    return "\n".join(lines)


def _map_side(vertex: Vertex) -> Dataset:
    while not isinstance(vertex, Dataset):
        vertex = getattr(vertex, "source", None) or vertex.parents[0]
    return vertex
