"""A streaming program as the public calls that built it, so that a checkpoint can make them again.

The pickle names nothing private of rayrdd's: streams are numbers, and classes and functions go by
their public modules. So it outlives changes to rayrdd, though not a change of Python's version.
"""

import functools
import io
import pickle
import sys
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import cloudpickle

from rayrdd.core.accumulators import Accumulator
from rayrdd.core.broadcast import Broadcast
from rayrdd.errors import PySparkRuntimeError
from rayrdd_storage.pickling import reduce_code_with_its_file

if TYPE_CHECKING:
    from rayrdd.streaming.context import StreamingContext

Method = TypeVar("Method", bound=Callable[..., Any])

_PUBLIC_MODULES = (
    *("rayrdd", "rayrdd.accumulators", "rayrdd.errors", "rayrdd.rdd", "rayrdd.resultiterable"),
    *("rayrdd.statcounter", "rayrdd.streaming"),
    *("rayrdd.sql", "rayrdd.sql.functions", "rayrdd.sql.types"),
)


class Call(NamedTuple):
    target: object
    method: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: object


class Program:
    def __init__(self, context: "StreamingContext") -> None:
        self.context = context
        self.calls: list[Call] = []
        self.is_sealed = False
        self.is_inside_call = False

    def dumps(self) -> bytes:
        """One pickle for each call, which may refer to the results of those before it."""
        buffer = io.BytesIO()
        pickler = _Pickler(buffer, self.context)
        for number, call in enumerate(self.calls):
            args, kwargs = call.args, call.kwargs
            if call.method == "updateStateByKey":  # The initial state is saved as data.
                args, kwargs = args[:2], {k: v for k, v in kwargs.items() if k != "initialRDD"}
            pickler.dump((call.target, call.method, args, kwargs))
            if call.result is not None:
                pickler.references.setdefault(id(call.result), ("result", number))
        return buffer.getvalue()

    def replay(self, data: bytes) -> None:
        buffer = io.BytesIO(data)
        unpickler = _Unpickler(buffer, self)
        while buffer.tell() < len(data):
            target, method, args, kwargs = unpickler.load()
            getattr(target, method)(*args, **kwargs)


def recorded(method: Method) -> Method:
    """For a call that builds the graph. What it calls in turn is not recorded."""

    @functools.wraps(method)
    def record(self: Any, *args: Any, **kwargs: Any) -> Any:
        program: Program = self._program
        if program.is_sealed:
            raise PySparkRuntimeError(
                f"{method.__name__} cannot be called once the StreamingContext has been started."
            )
        if program.is_inside_call:
            return method(self, *args, **kwargs)
        program.is_inside_call = True
        try:
            result = method(self, *args, **kwargs)
        finally:
            program.is_inside_call = False
        program.calls.append(Call(self, method.__name__, args, kwargs, result))
        return result

    # A call site is named for the frame that the user's program entered.
    record.__code__ = record.__code__.replace(co_name=method.__name__)  # type: ignore[attr-defined]
    return cast(Method, record)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, context: "StreamingContext") -> None:
        super().__init__(file, protocol=5)
        self.references: dict[int, tuple[Any, ...]] = {
            id(context): ("StreamingContext",),
            id(context.sparkContext): ("SparkContext",),
        }

    def persistent_id(self, value: object) -> tuple[Any, ...] | None:
        # These two pickle as numbers, which would mean other ones in the next process.
        if isinstance(value, Broadcast):
            return "broadcast", id(value), value.value
        if isinstance(value, Accumulator):
            return "accumulator", id(value), value.value, value.accum_param
        if isinstance(value, type | FunctionType) and str(value.__module__).startswith("rayrdd"):
            for module in _PUBLIC_MODULES:
                if getattr(sys.modules.get(module), name := value.__name__, None) is value:
                    return "public", module, name
        return self.references.get(id(value))

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            return reduce_code_with_its_file(value)
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, program: Program) -> None:
        super().__init__(file)
        self._program = program
        self._shared: dict[int, object] = {}

    def persistent_load(self, reference: tuple[Any, ...]) -> object:
        streaming = self._program.context
        match reference:
            case ("StreamingContext",):
                return streaming
            case ("SparkContext",):
                return streaming.sparkContext
            case ("result", number):
                return self._program.calls[number].result
            case ("public", module, name):
                return self.find_class(module, name)
            case ("broadcast" | "accumulator" as kind, identity, *args):
                if identity not in self._shared:
                    self._shared[identity] = getattr(streaming.sparkContext, kind)(*args)
                return self._shared[identity]
        raise pickle.UnpicklingError(f"Unknown reference {reference[0]!r}")
