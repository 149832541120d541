"""`to_char` and `to_number`: numbers written and read by a picture such as `$9,999.00`."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.errors import AnalysisException, ArithmeticException, SparkRuntimeException
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions.binding import shared
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.casts_of_numbers import as_decimal
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import apply, function
from rayrdd_dataframe.functions.text_arguments import BINARY, TEXT, constant_or_null
from rayrdd_dataframe.types.atomic import MAX_PRECISION

_PICTURE = re.compile(r"(MI)?(S)?(\$)?([09]+(?:,[09]+)*)?(?:(\.)([09]*))?(MI)?(S)?(PR)?")
_SIGNS = {"MI": "-?", "S": "[-+]?"}
_SPACES = r"[^\S\x85\xa0\u2007\u202f]*"
_DECIMAL_FOR: dict[T.DataType, T.DecimalType] = {
    T.FloatType(): T.DecimalType(14, 7),
    T.DoubleType(): T.DecimalType(30, 15),
    T.StringType(): T.DecimalType(38, 18),
    T.NullType(): T.DecimalType(38, 18),
}


@dataclass(frozen=True)
class _Picture:
    leading_signs: tuple[str, ...]
    currency: str
    #: The groups of digits before the point. One that starts with 0 is always written in full.
    groups: tuple[str, ...]
    has_point: bool
    scale: int
    trailing_signs: tuple[str, ...]
    has_brackets: bool

    @cached_property
    def whole_digits(self) -> int:
        return sum(map(len, self.groups))

    @cached_property
    def blanks(self) -> str:
        """What stands for each missing digit before the point."""
        return "".join(("0" if group[0] == "0" else " ") * len(group) for group in self.groups)

    @cached_property
    def reader(self) -> re.Pattern[str]:
        leading, trailing = ("".join(map(_SIGNS.__getitem__, one)) for one in self._signs)
        body = leading + self._amount(_SPACES) + trailing
        return re.compile(f"{body}|<{body}>" if self.has_brackets else body)

    @property
    def usual(self) -> str:
        """The texts with no spaces, and no sign but one at the start."""
        return "".join(map(_SIGNS.__getitem__, self.leading_signs[:1])) + self._amount("")

    def _amount(self, spaces: str) -> str:
        def digits(least: int, most: int) -> str:
            return rf"(?:{spaces}\d){{{least},{most}}}{spaces}"

        whole, is_needed = "", False
        for group in self.groups:
            whole = whole and f"(?:{whole},){'' if is_needed else '?'}"
            whole += digits(len(group) if group[0] == "0" else 0, len(group))
            is_needed |= group[0] == "0"
        decimals = digits(0, self.scale) if self.scale else ""
        fraction = rf"(?:\.{decimals})?" if self.groups else rf"\.?{decimals}"
        return re.escape(self.currency) + whole + fraction * self.has_point

    @property
    def _signs(self) -> tuple[tuple[str, ...], ...]:
        return self.leading_signs, self.trailing_signs


@lru_cache(maxsize=256)
def _picture(written: str) -> _Picture:
    found = _PICTURE.fullmatch(written.upper().replace("G", ",").replace("D", "."))
    if (
        not found
        or not (found[4] or found[6])
        or (found[1] and found[7])
        or (found[2] and found[8])
    ):
        raise AnalysisException(
            f"{written!r} is not a number's format. In this order, one has: MI or S; $; the digits "
            "0 and 9, with `,` or G between groups; `.` or D, and digits; MI, S or PR.",
            "INVALID_FORMAT.UNEXPECTED_TOKEN",
        )
    return _Picture(
        leading_signs=tuple(filter(None, found.group(1, 2))),
        currency=found[3] or "",
        groups=tuple(found[4].split(",")) if found[4] else (),
        has_point=bool(found[5]),
        scale=len(found[6] or ""),
        trailing_signs=tuple(filter(None, found.group(7, 8))),
        has_brackets=bool(found[9]),
    )


def _with_sign(text: str, sign: str) -> str:
    """The sign goes before any spaces at the end."""
    bare = text.rstrip(" ")
    return bare + sign + text[len(bare) :]


def _without_lone_point(text: str) -> str:
    bare = text.rstrip(" ")
    return bare[:-1].ljust(len(text)) if bare.endswith(".") else text


def _signed(text: str, signs: tuple[str, ...], is_negative: bool) -> str:
    for sign in signs:
        if is_negative or sign == "S":
            text = _with_sign(_without_lone_point(text), "-" if is_negative else "+")
        else:
            text += " "
    return text


def _whole_part(digits: str, picture: _Picture) -> str:
    digits = picture.blanks[: picture.whole_digits - len(digits)] + digits
    text = ""
    for group in picture.groups:
        text += text and ("," if text[-1].isdigit() else " ")
        text, digits = text + digits[: len(group)], digits[len(group) :]
    return text


def _written(number: Decimal, written: str) -> str:
    picture, is_negative = _picture(written), number < 0
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    whole, fraction = whole.lstrip("0"), fraction.rstrip("0")
    if len(whole) > picture.whole_digits or len(fraction) > picture.scale:
        whole, fraction = "#" * picture.whole_digits, "#" * picture.scale
    start = _signed(
        "<" * (picture.has_brackets and is_negative), picture.leading_signs, is_negative
    )
    start, whole = start + picture.currency, _whole_part(whole, picture)
    # Signs move right, up to the first digit.
    fixed, digits = start.rstrip("+-<"), whole.lstrip(" ")
    text = fixed + (start[len(fixed) :] + digits).rjust(len(start) - len(fixed) + len(whole))
    if picture.has_point:
        text = (text[:-1] + "0" if text.endswith(" ") else text) + "."
        text += fraction.ljust(picture.scale, "0")
    text = _without_lone_point(_signed(text, picture.trailing_signs, is_negative))
    if picture.has_brackets:
        return _with_sign(text, ">") if is_negative else text + "  "
    return text


def _binary_as_text(data: Expr, form: Expr) -> Expr:
    if (name := constant_or_null(form, TEXT, "format")) is None:
        raise AnalysisException("The format cannot be null.", "INVALID_PARAMETER_VALUE.NULL")
    if name.lower() in ("base64", "hex"):
        return apply(name, data)
    if name.lower() == "utf-8":
        return apply("decode", data, form)
    raise AnalysisException(
        f"The format of a binary value must be base64, hex or utf-8, not {name!r}.",
        "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
    )


@function("to_char", "to_varchar", display=with_defaults("to_char"))
def _to_char(value: Expr, form: Expr) -> Expr:
    if isinstance(value.type, T.DateType | T.TimestampType | T.TimestampNTZType):
        return apply("date_format", value, form)
    if value.type == BINARY:
        return _binary_as_text(value, form)
    kind = _DECIMAL_FOR.get(value.type) or as_decimal(ensure(value, T.NumericType).type)
    if (written := constant_or_null(form, TEXT, "format")) is not None:
        _picture(written)
    return per_row(_written, TEXT, cast(value, kind), Literal(written, TEXT))


def _read_or_null(text: str, written: str) -> Decimal | None:
    picture = _picture(written)
    digits = re.sub(r"[^\d.]", "", text)
    if not digits.strip(".") or not picture.reader.fullmatch(text):
        return None
    number = Decimal(digits)
    if number >= 10**picture.whole_digits:
        message = f"{text!r} is too large for the format {written!r}."
        raise ArithmeticException(message, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION")
    return number.copy_negate() if (text.count("-") + text.count("<")) % 2 else number


def _read(text: str, written: str) -> Decimal:
    if (number := _read_or_null(text, written)) is None:
        raise SparkRuntimeException(
            f"{text!r} does not fit the format {written!r}. Use try_to_number to get NULL instead.",
            "INVALID_FORMAT.MISMATCH_INPUT",
        )
    return number


def _number(text: Expr, form: Expr, *, lenient: bool) -> Expr:
    text = ensure(text, TEXT)
    if (written := constant_or_null(form, TEXT, "format")) is None:
        return Literal(None, T.DecimalType())
    picture = _picture(written)
    if (precision := picture.whole_digits + picture.scale) > MAX_PRECISION:
        message = f"A decimal has at most {MAX_PRECISION} digits, and this format has {precision}."
        raise ArithmeticException(message, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION")
    kind, read = T.DecimalType(precision, picture.scale), _read_or_null if lenient else _read
    bare = "{0}"
    for mark in picture.currency + "," * (len(picture.groups) > 1):
        bare = f"replace({bare}, '{mark}', '')"
    fits = "regexp_full_match({0}, {1}) AND {0} GLOB '*[0-9]*'"
    template = f"CASE WHEN {fits} THEN TRY_CAST({bare} AS {duckdb_type(kind)}) END"

    def number(value: Expr) -> Expr:
        usual = call(
            "to_number", template, kind, value, Literal(picture.usual, TEXT), nullable=True
        )
        nullable = lenient or None
        exact = per_row(read, kind, value, Literal(written, TEXT), nullable=nullable, raises=True)
        return logic.coalesce(usual, exact)

    return shared(number, text)


@function("to_number")
def _to_number(text: Expr, form: Expr) -> Expr:
    return _number(text, form, lenient=False)


@function("try_to_number")
def _try_to_number(text: Expr, form: Expr) -> Expr:
    return _number(text, form, lenient=True)
