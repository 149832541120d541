"""Text to bytes and back, and whether bytes are UTF-8."""

from functools import lru_cache

from rayrdd_dataframe import logic
from rayrdd_dataframe.errors import SparkRuntimeException
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions.casts_to_text import bytes_behind
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import apply, function
from rayrdd_dataframe.functions.text_arguments import BINARY, BOOLEAN, TEXT, texts

_CODECS = {
    "US-ASCII": "ascii",
    "ISO-8859-1": "latin-1",
    "UTF-8": "utf-8",
    "UTF-16BE": "utf-16-be",
    "UTF-16LE": "utf-16-le",
    "UTF-16": "utf-16",
    "UTF-32": "utf-32",
}
# Without a byte order mark, Java reads these as big-endian, and Python as the machine does.
_MARKS = {
    codec: tuple("\ufeff".encode(f"{codec}-{order}") for order in ("be", "le"))
    for codec in ("utf-16", "utf-32")
}
_IS_UTF8 = "upper({1}) = 'UTF-8'"
_DECODED = "invoke(lambda bytes: TRY(decode(bytes)), {0})"


@lru_cache(maxsize=64)
def _codec(charset: str) -> str:
    if charset.upper() not in _CODECS:
        raise SparkRuntimeException(
            f"The charset must be one of {', '.join(_CODECS)}, not {charset!r}.",
            "INVALID_PARAMETER_VALUE.CHARSET",
        )
    return _CODECS[charset.upper()]


def _malformed(action: str, charset: str) -> Exception:
    message = f"A value cannot be {action} as {charset}."
    return SparkRuntimeException(message, "MALFORMED_CHARACTER_CODING")


def _encoded(text: str, charset: str) -> bytes:
    codec = _codec(charset)
    if codec == "utf-16" and text:
        text = "\ufeff" + text
    try:
        return text.encode(f"{codec}-be" if codec in _MARKS else codec)
    except UnicodeError:
        raise _malformed("encoded", charset) from None


def _decoded(data: bytes, charset: str) -> str:
    codec = _codec(charset)
    is_unmarked = codec in _MARKS and not data.startswith(_MARKS[codec])
    try:
        return data.decode(f"{codec}-be" if is_unmarked else codec)
    except UnicodeError:
        raise _malformed("decoded", charset) from None


@function("encode")
def _encode(text: Expr, charset: Expr) -> Expr:
    shortcut = _IS_UTF8, "encode({0})"
    arguments = texts(text, charset)
    return per_row(_encoded, BINARY, *arguments, nullable=True, raises=True, shortcut=shortcut)


@function("decode")
def _decode(value: Expr, second: Expr, *more: Expr) -> Expr:
    """Bytes and their charset; or a value, pairs of a search and its result, and a default."""
    if not more:
        shortcut = f"{_IS_UTF8} AND {_DECODED} IS NOT NULL", "decode({0})"
        arguments = ensure(value, BINARY), ensure(second, TEXT)
        return per_row(_decoded, TEXT, *arguments, nullable=True, raises=True, shortcut=shortcut)
    rest = [second, *more]
    default = rest.pop() if len(rest) % 2 else Literal(None, TEXT)
    rest[::2] = [apply("<=>", value, search) for search in rest[::2]]
    return apply("when", *rest, default)


def _bytes_behind(value: Expr) -> Expr:
    """Our strings are always UTF-8, so only bytes that are being cast to one can fail to be."""
    text = ensure(value, TEXT)
    return bytes_behind(text) or text


@function("try_validate_utf8")
def _try_validate_utf8(value: Expr) -> Expr:
    value = _bytes_behind(value)
    template = _DECODED if value.type == BINARY else "{0}"
    return call("try_validate_utf8", template, TEXT, value, nullable=True)


@function("is_valid_utf8")
def _is_valid_utf8(value: Expr) -> Expr:
    template = "CASE WHEN {0} IS NOT NULL THEN {1} IS NOT NULL END"
    arguments = _bytes_behind(value), _try_validate_utf8(value)
    return call("is_valid_utf8", template, BOOLEAN, *arguments, strict=False)


@function("validate_utf8")
def _validate_utf8(value: Expr) -> Expr:
    if (data := _bytes_behind(value)).type != BINARY:
        return _try_validate_utf8(data)
    failure = logic.failure("INVALID_UTF8_STRING", "A value is not valid UTF-8.")
    template = f"coalesce({_DECODED}, CASE WHEN {{0}} IS NOT NULL THEN {failure} END)"
    return call("validate_utf8", template, TEXT, data, nullable=True, raises=True)


def _repaired(data: bytes) -> str:
    return data.decode(errors="replace")


@function("make_valid_utf8")
def _make_valid_utf8(value: Expr) -> Expr:
    if (data := _bytes_behind(value)).type != BINARY:
        return _try_validate_utf8(data)
    shortcut = f"{_DECODED} IS NOT NULL", "decode({0})"
    return per_row(_repaired, TEXT, data, nullable=True, shortcut=shortcut)
