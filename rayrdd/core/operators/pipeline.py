"""Running a chain of narrow steps: on vectors as far as they go, and then in one Python loop."""

from collections.abc import Iterable, Iterator, Sequence
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

from rayrdd.core.lowering.source import Sources, parts_of, reaches_variables
from rayrdd.core.operators.loops import Chain
from rayrdd.core.operators.steps import Combiner, Kind, Step
from rayrdd.engine.lineage import Opener
from rayrdd_storage.batches import BATCH_ROWS, Batched, Columnar, runs_of

# Python allows twenty nested loops in a function.
_MAX_NESTED_LOOPS = 16
_MAX_FUSED_STEPS = 256
_MAX_LAYERS = 32
_MIN_LOWERED_RANGE = 8 * BATCH_ROWS

Layer = tuple[Step, ...]
"""Steps that run as one iterator: several per-record steps, or one for the whole partition."""


def segments(steps: Sequence[Step]) -> list[list[Layer]]:
    """The steps as layers, in groups that are each shallow enough for one operator."""
    layers: list[list[Step]] = []
    loops = 0
    for step in steps:
        has_room = layers and len(layers[-1]) < _MAX_FUSED_STEPS and loops < _MAX_NESTED_LOOPS
        if not (has_room and step.kind.is_per_record and layers[-1][-1].kind.is_per_record):
            layers.append([])
            loops = 0
        layers[-1].append(step)
        loops += step.kind in (Kind.FLAT_MAP, Kind.FLAT_MAP_VALUES)
    starts = range(0, len(layers), _MAX_LAYERS)
    return [list(map(tuple, layers[start : start + _MAX_LAYERS])) for start in starts]


def run_layers(
    layers: Sequence[Layer], sources: Sources, index: int, parent: Opener
) -> Iterable[Any]:
    records = parent()
    for position, layer in enumerate(layers):
        kind, function = layer[0]
        if kind.is_per_record:
            records = _after_steps(records, layers[position:], sources)
        elif kind is Kind.OPERATOR:
            records = function(records)
        elif kind is Kind.INDEXED_OPERATOR:
            records = function(index, records)
        else:
            if isinstance(records, Batched | Chain):
                records = iter(records)
            indexed = kind is Kind.INDEXED_PARTITION
            records = function(index, records) if indexed else function(records)
            if records is None:
                name = getattr(function, "__name__", function)
                raise TypeError(f"{name} returned None, but mapPartitions needs an iterable")
    return records


def _after_steps(
    records: Iterable[Any], layers: Sequence[Layer], sources: Sources
) -> Iterable[Any]:
    """`records` after the first of `layers`."""
    if type(records) is range and records[_MIN_LOWERED_RANGE:]:
        from rayrdd.core.lowering.steps import slices_of

        records = Batched(slices_of(records))
    if isinstance(records, Batched):
        return Batched(_lowered(records, layers, sources))
    return Chain(records, layers[0], sources)


def _lowered(records: Batched[Any], layers: Sequence[Layer], sources: Sources) -> Iterator[Any]:
    steps, lowering = layers[0], None
    for is_columnar, run in runs_of(records):
        if not is_columnar:
            yield Chain(run, steps, sources)
            continue
        from rayrdd.core.lowering.steps import Lowering

        lowering = lowering or Lowering(steps, sources, _harmless_from(layers))
        for batch in run:
            assert isinstance(batch, Columnar)
            result, done = lowering.run(batch)
            yield Chain(result, steps[done:], sources) if steps[done:] else result


def _harmless_from(layers: Sequence[Layer]) -> list[bool]:
    """For each step, whether it and all the later ones are sure to change no variable."""
    harmless = [True]
    for step in reversed([step for layer in layers for step in layer]):
        harmless.append(harmless[-1] and _reaches_no_variable(step.function))
    return harmless[::-1]


def _reaches_no_variable(function: object) -> bool:
    for part in parts_of([function]):
        if isinstance(part, Combiner):
            harmless = _reaches_no_variable(part.create) and _reaches_no_variable(part.merge)
        elif str(getattr(part, "__module__", "")).startswith("rayrdd.core.") or not callable(part):
            harmless = True
        elif isinstance(part, FunctionType):
            harmless = not reaches_variables(part)
        elif isinstance(part, BuiltinFunctionType):
            harmless = isinstance(part.__self__, ModuleType)
        else:
            harmless = isinstance(part, MethodDescriptorType) or part in (int, float, str, tuple)
        if not harmless:
            return False
    return True
