"""A pattern for the documents that can tell nothing new about an inferred type.

It runs many times faster than a parser, and nearly every document of a large file fits it.
"""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd_dataframe import types as T
from rayrdd_dataframe.formats import values
from rayrdd_dataframe.formats.spans import RUN, are_lines, in_runs

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?"
_ANY_SCALAR = f"{_STRING}|{_NUMBER}|true|false"
_SCALARS: dict[T.DataType, str] = {
    T.StringType(): _ANY_SCALAR,
    T.DoubleType(): _NUMBER,
    T.LongType(): r"-?(?:0|[1-9]\d{0,17})",
    T.BooleanType(): "true|false",
}
_SPACE = r"[ \t]*"
#: A pattern doubles with each level of nesting, and a long one is slower than parsing.
_LONGEST = 60_000


class _TooLong(Exception):
    pass


def unfamiliar(texts: pa.Array, kind: T.DataType) -> pa.Array:
    """The positions of the texts that may be malformed, or may not fit the type."""
    try:
        document = f"{_SPACE}{_shape(kind)}{_SPACE}"
        suspects = np.arange(len(texts))
        if are_lines(texts):
            suspects = np.flatnonzero(_misfits(in_runs(texts), f"(?:{document}\n)*").repeat(RUN))
            suspects = suspects[suspects < len(texts)]
        if len(suspects):
            suspects = suspects[_misfits(texts.take(suspects).view(pa.binary()), f"{document}\n?")]
        return pa.array(suspects)
    except (_TooLong, pa.ArrowInvalid):
        return pa.array(np.arange(len(texts)))


def _misfits(texts: pa.Array, pattern: str) -> Any:
    return ~values.matches(texts, pattern).to_numpy(zero_copy_only=False)


def _shape(kind: T.DataType) -> str:
    if isinstance(kind, T.StructType):
        members = (
            f"{_key_pattern(one.name)}{_SPACE}:{_SPACE}{_value(one.dataType)}" for one in kind
        )
        return rf"\{{{_listed('|'.join(members)) if kind.fields else ''}\}}"
    if isinstance(kind, T.ArrayType):
        return rf"\[{_listed(_value(kind.elementType))}\]"
    return _SCALARS.get(kind, "null")


def _value(kind: T.DataType) -> str:
    return f'(?:{_shape(kind)}|null|"")'


def _listed(item: str) -> str:
    if len(item) > _LONGEST // 2:
        raise _TooLong
    item = f"(?:{item}){_SPACE}"
    return f"{_SPACE}(?:{item}(?:,{_SPACE}{item})*)?"


def _key_pattern(name: str) -> str:
    spellings = {json.dumps(name), json.dumps(name, ensure_ascii=False)}
    coded = (one.encode(errors="replace").decode("latin-1") for one in sorted(spellings))
    return f"(?:{'|'.join(re.sub(r'(?a)[^0-9A-Za-z_]', _coded, one) for one in coded)})"


def _coded(found: re.Match[str]) -> str:
    return rf"\x{ord(found[0]):02x}"
