"""cloudpickle, adjusted for values that travel between a driver and its workers."""

import io
import weakref
from collections.abc import Callable
from pickle import PickleBuffer
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

_Buffers = Callable[[PickleBuffer], object]

_STATE, _STATE_SETTER = 2, 5
_reduce_code = cloudpickle.Pickler.dispatch_table[CodeType]
_defined_here: "weakref.WeakSet[type]" = weakref.WeakSet()
_received: "weakref.WeakSet[type]" = weakref.WeakSet()


def dumps(value: object, prefix: bytes = b"", buffer_callback: _Buffers | None = None) -> bytes:
    """`prefix`, and then what `pickle.loads` reads."""
    buffer = io.BytesIO()
    buffer.write(prefix)
    _Pickler(buffer, buffer_callback).dump(value)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, buffer_callback: _Buffers | None) -> None:
        # The inherited table is a ChainMap, searched in Python once for every object.
        self.dispatch_table: dict[type, Any] = {}
        for table in reversed(cloudpickle.Pickler.dispatch_table.maps):
            self.dispatch_table.update(table)
        self.dispatch_table[CodeType] = reduce_code_with_its_file
        super().__init__(file, protocol=5, buffer_callback=buffer_callback)

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, (type, FunctionType)):
            return NotImplemented
        reduced = super().reducer_override(value)
        if not isinstance(value, type) or reduced is NotImplemented or len(reduced) <= _STATE:
            return reduced
        if value not in _received:
            _defined_here.add(value)
        state = (reduced[_STATE_SETTER], reduced[_STATE])
        return (*reduced[:_STATE], state, None, None, _fill_class)


def _fill_class(cls: type, state: tuple[Callable[[type, Any], None], Any]) -> None:
    """A script's class comes back with its instances. It must not overwrite the original, whose
    methods would then see stale copies of the script's variables.
    """
    if cls not in _defined_here:
        _received.add(cls)
        fill, attributes = state
        fill(cls, attributes)


def reduce_code_with_its_file(code: CodeType) -> tuple[Any, ...]:
    """cloudpickle blanks the file name, which a traceback needs."""
    rebuild, fields = _reduce_code(code)
    return rebuild, tuple(code.co_filename if one == "<dynamic-code>" else one for one in fields)
