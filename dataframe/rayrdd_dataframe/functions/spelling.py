"""Text respelled character by character: case, reversal, substitution, masks and check codes."""

import string
from collections.abc import Callable
from functools import partial
from typing import Any, AnyStr
from unicodedata import category

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.nesting import offsets_of
from rayrdd_dataframe.expressions import ArrowFunction, Expr, Literal, call
from rayrdd_dataframe.formats.columns import over_texts
from rayrdd_dataframe.formats.values import characters
from rayrdd_dataframe.functions.arrays import reverse_array
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import function, scalar
from rayrdd_dataframe.functions.text_arguments import (
    BINARY,
    BOOLEAN,
    EMPTY,
    IS_ASCII,
    TEXT,
    constant_or_null,
    only_text,
    texts,
)

# DuckDB maps one letter to one letter. These become several, or depend on their neighbours.
_SPECIAL_UPPER = r"[ßŉǰΐΰև\x{{1e96}}-\x{{1e9a}}\x{{1f50}}-\x{{1ffc}}\x{{fb00}}-\x{{fb17}}]"
_SPECIAL_LOWER = "[İΣ]"
_SOUNDS = ("BFPV", "CGJKQSXZ", "DT", "L", "MN", "R")
_SOUND_OF = {
    letter: str(code)
    for code, letters in enumerate(_SOUNDS, 1)
    for letter in letters + letters.lower()
}


def _respell(exactly: Callable[[str], str], value: Expr, shortcut: tuple[str, str]) -> Expr:
    value = ensure(value, TEXT)
    if isinstance(value, Literal):
        return value if value.value is None else Literal(exactly(value.value), TEXT)
    return per_row(exactly, TEXT, value, shortcut=shortcut)


def _without(special: str) -> str:
    return f"{IS_ASCII} OR NOT regexp_matches({{0}}, '{special}')"


def _uppercase(text: str) -> str:
    return text.upper()


def _lowercase(text: str) -> str:
    return text.lower()


@function("upper", "ucase")
def _upper(value: Expr) -> Expr:
    return _respell(_uppercase, value, (_without(_SPECIAL_UPPER), "upper({0})"))


@function("lower", "lcase")
def _lower(value: Expr) -> Expr:
    return _respell(_lowercase, value, (_without(_SPECIAL_LOWER), "lower({0})"))


def _capitalize_words(values: Any) -> Any:
    values = pa.chunked_array(values).combine_chunks()
    words = pc.split_pattern(values, " ")
    capitalized = pc.ascii_capitalize(words.values)
    lists = pa.ListArray.from_arrays(words.offsets, capitalized, mask=words.is_null())
    is_foreign = pc.invert(pc.string_is_ascii(values))
    foreign = values.filter(is_foreign).to_pylist()
    exact = [" ".join(map(str.capitalize, one.split(" "))) for one in foreign]
    return pc.replace_with_mask(
        pc.binary_join(lists, " "), is_foreign, pa.array(exact, pa.string())
    )


_INITCAP = ArrowFunction("python_initcap", _capitalize_words, (TEXT,), TEXT)


@function("initcap")
def _initcap(value: Expr) -> Expr:
    return call("initcap", f"{_INITCAP.name}({{0}})", TEXT, ensure(value, TEXT), needs=[_INITCAP])


def _backwards(text: AnyStr) -> AnyStr:
    return text[::-1]


@function("reverse")
def _reverse(value: Expr) -> Expr:
    if isinstance(value.type, T.ArrayType):
        return reverse_array(value)
    if value.type == BINARY:
        return per_row(_backwards, BINARY, value)
    # Beyond ASCII, DuckDB reverses graphemes, where Spark reverses code points.
    return _respell(_backwards, value, (IS_ASCII, "reverse({0})"))


@function("replace", display=with_defaults("replace", None, None, ""))
def _replace(value: Expr, search: Expr, replacement: Expr = EMPTY) -> Expr:
    return call("replace", "replace({0}, {1}, {2})", TEXT, *texts(value, search, replacement))


scalar("translate", [TEXT, TEXT, TEXT], TEXT, "translate({0}, {1}, {2})")
scalar("quote", [TEXT], TEXT, r"('''' || replace({0}, '''', '\''') || '''')", nullable=True)


def _masked(masks: tuple[str, ...], values: pa.Array) -> pa.Array:
    """A character always becomes one character, so all the texts can be masked as one."""
    points = np.frombuffer(str(characters(values), "utf-8").encode("utf-32-le"), np.uint32)
    table = np.zeros(points.max(initial=0) + 1, np.uint32)
    table[points] = 1
    seen = np.flatnonzero(table)
    by_category = dict(zip(("Lu", "Ll", "Nd"), masks))
    table[seen] = [ord(by_category.get(category(one), masks[-1]) or one) for one in map(chr, seen)]
    data = table[points].tobytes().decode("utf-32-le").encode()
    is_start = np.frombuffer(data + b" ", np.uint8) & 0xC0 != 0x80
    ends = offsets_of(pc.utf8_length(values).to_numpy()).to_numpy()
    offsets = np.flatnonzero(is_start)[ends].astype(np.int32)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(offsets), pa.py_buffer(data))


def _mask_character(option: Expr, name: str) -> str:
    """Empty where the characters are to be kept."""
    character = constant_or_null(only_text(option), TEXT, name)
    if character is not None and len(character) != 1:
        raise mismatch(f"`{name}` must be one character.", "INPUT_SIZE_NOT_ONE")
    return str(character or "")


_MASKS = {"upperChar": "X", "lowerChar": "x", "digitChar": "n", "otherChar": None}
_UPPER, _LOWER, _DIGIT, _OTHER = (Literal(one, TEXT) for one in _MASKS.values())


def _mask_name(value: str, *given: str) -> str:
    shown = {name.lower(): default or "NULL" for name, default in _MASKS.items()}
    for place, written in zip(list(shown), given):
        name, arrow, character = written.partition(" => ")
        shown[name.lower() if arrow else place] = character if arrow else written
    return f"mask({value.removeprefix('str => ')}, {', '.join(shown.values())})"


@function("mask", display=_mask_name)
def _mask(
    str: Expr,
    upper_char: Expr = _UPPER,
    lower_char: Expr = _LOWER,
    digit_char: Expr = _DIGIT,
    other_char: Expr = _OTHER,
) -> Expr:
    masks = tuple(map(_mask_character, (upper_char, lower_char, digit_char, other_char), _MASKS))
    return over_texts("mask", partial(_masked, masks), masks, TEXT, only_text(str))


def _soundex_code(text: str) -> str:
    if not text or text[0] not in string.ascii_letters:
        return text
    code, last = text[0].upper(), _SOUND_OF.get(text[0])
    for letter in text[1:]:
        # H and W alone do not part two letters of one sound.
        if letter not in "HWhw" and (sound := _SOUND_OF.get(letter)) != last:
            last = sound
            if sound and len(code := code + sound) == 4:
                break
    return code.ljust(4, "0")


@function("soundex")
def _soundex(value: Expr) -> Expr:
    return per_row(_soundex_code, TEXT, only_text(value))


def _in_ascii_digits(text: str) -> str:
    return "".join(str(int(one)) for one in text) if text.isdecimal() else ""


def _pass_luhn(numbers: Any) -> Any:
    """For strings of ASCII digits. An empty one does not pass."""
    present = numbers.combine_chunks().fill_null("")
    digits = np.frombuffer(characters(present), np.uint8) - ord("0")
    sizes = pc.binary_length(present).to_numpy()
    ends = np.cumsum(sizes)
    is_doubled = (np.repeat(ends + 1, sizes) - np.arange(len(digits))) & 1
    totals = np.concatenate([[0], np.cumsum(_LUHN_VALUES[is_doubled * 10 + digits])])
    passes = ((totals[ends] - totals[ends - sizes]) % 10 == 0) & (sizes > 0)
    return pa.array(passes, mask=numbers.is_null().to_numpy(zero_copy_only=False))


#: What each digit adds to the sum, and then what it adds where it is doubled.
_LUHN_VALUES = np.array([*range(10), *range(0, 10, 2), *range(1, 10, 2)])
_LUHN = ArrowFunction("spark_luhn_check", _pass_luhn, (TEXT,), BOOLEAN)


@function("luhn_check")
def _luhn_check(value: Expr) -> Expr:
    shortcut = IS_ASCII, "if({0} GLOB '*[!0-9]*', '', {0})"
    digits = per_row(_in_ascii_digits, TEXT, ensure(value, TEXT), shortcut=shortcut)
    return call("luhn_check", f"{_LUHN.name}({{0}})", BOOLEAN, digits, nullable=True, needs=[_LUHN])
