"""`json.loads` of a vector, which builds only the fields that the functions name."""

import json
import operator
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from rayrdd.core.lowering import NotLowered
from rayrdd.core.lowering.operations import SCALARS, kernel
from rayrdd_storage.vectors import Array, Objects, Texts, Vector, vector_of


class Documents(Vector):
    """JSON objects that have all been checked. A field that one lacks is `UNSET`."""

    # Reading a whole document would parse it a second time.
    is_plain = False
    mutable_parts = 1

    def __init__(self, texts: Vector, parsed: Array, keys: tuple[str, ...]) -> None:
        self._texts = texts
        self._parsed = parsed
        self._keys = keys
        self.nbytes = texts.nbytes

    @classmethod
    def parse(cls, texts: Texts, keys: tuple[str, ...]) -> "Documents":
        parsed = np.fromiter(map(_decoder(keys).decode, texts), object, len(texts))
        return cls(texts, parsed, keys)

    def field(self, key: str) -> list[Any]:
        return list(map(operator.attrgetter(f"f{self._keys.index(key)}"), self._parsed.tolist()))

    def __len__(self) -> int:
        return len(self._parsed)

    def take(self, rows: Array) -> "Documents":
        return Documents(self._texts.take(rows), self._parsed[rows], self._keys)

    def tolist(self) -> list[Any]:
        return list(map(json.loads, self._texts))

    def __reduce__(self) -> tuple[Any, ...]:
        return Objects.of, (self.tolist(),)


@lru_cache(maxsize=64)
def _decoder(keys: tuple[str, ...]) -> "msgspec.json.Decoder[Any]":
    names = {f"f{number}": key for number, key in enumerate(keys)}
    fields = [(name, Any, msgspec.UNSET) for name in names]
    return msgspec.json.Decoder(msgspec.defstruct("Document", fields, rename=names, gc=False))


@kernel(operator.getitem, Documents, str)
def _field(documents: Documents, key: str) -> Vector:
    values = documents.field(key)
    if msgspec.UNSET in values:
        raise NotLowered
    return vector_of(values, is_plain=True)


@kernel(dict.get, Documents, str)
@kernel(dict.get, Documents, str, SCALARS)
def _field_or(documents: Documents, key: str, default: object = None) -> Vector:
    values = [default if value is msgspec.UNSET else value for value in documents.field(key)]
    return vector_of(values, is_plain=True)


@kernel(operator.contains, Documents, str)
def _has_field(documents: Documents, key: str) -> Array:
    return np.array([value is not msgspec.UNSET for value in documents.field(key)], bool)
