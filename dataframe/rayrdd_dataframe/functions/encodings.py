"""Values written another way: digests, Base64, hexadecimal and grouped digits."""

import base64
import decimal
import hashlib
import math
import re
from decimal import Decimal

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import IllegalArgumentException, unsupported
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import function, scalar

_TEXT, _BINARY, _INT = T.StringType(), T.BinaryType(), T.IntegerType()

scalar("md5", [_BINARY], _TEXT, "md5({0})")
scalar("sha1 sha", [_BINARY], _TEXT, "sha1({0})")
scalar("hex", [(T.LongType(), _BINARY, _TEXT)], _TEXT, "hex({0})")
scalar(
    "base64",
    [_BINARY],
    _TEXT,
    # Spark writes MIME's lines of 76 characters.
    "rtrim(regexp_replace(to_base64({0}), '.{{76}}', '\\0' || e'\\r\\n', 'g'), e'\\r\\n')",
)


def _sha2_digest(data: bytes, bits: int) -> str | None:
    return hashlib.new(f"sha{bits}", data).hexdigest() if bits in (224, 384, 512) else None


@function("sha2")
def _sha2(data: Expr, bits: Expr) -> Expr:
    arguments = ensure(data, _BINARY), ensure(bits, _INT)
    shortcut = ("{1} IN (0, 256)", "sha256({0})")
    return per_row(_sha2_digest, _TEXT, *arguments, nullable=True, shortcut=shortcut)


def _decode_base64(text: str) -> bytes:
    """As MIME has it: other characters are skipped, and padding is optional but must fit."""
    digits, sign, rest = text.partition("=")
    digits = re.sub("[^A-Za-z0-9+/]", "", digits)
    missing = -len(digits) % 4
    padding_fits = missing == 1 or (missing == 2 and rest.startswith("="))
    if missing == 3 or (sign and not padding_fits) or re.search("[A-Za-z0-9+/]", rest):
        raise IllegalArgumentException(f"{text!r} is not Base64.", "CONVERSION_INVALID_INPUT")
    return base64.b64decode(digits + "=" * missing)


@function("unbase64")
def _unbase64(text: Expr) -> Expr:
    return per_row(_decode_base64, _BINARY, ensure(text, _TEXT), raises=True)


def _group_digits(number: float | Decimal, places: int) -> str | None:
    if places < 0:
        return None
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "∞" if number > 0 else "-∞"
    # Java prints no digit beyond a double's shortest form, but rounds by its exact value.
    shortest = Decimal(str(number))
    exact = shortest if -int(shortest.as_tuple().exponent) <= places else Decimal(number)
    with decimal.localcontext(rounding=decimal.ROUND_HALF_EVEN):
        return f"{exact:,.{places}f}"


@function("format_number")
def _format_number(number: Expr, places: Expr) -> Expr:
    if isinstance(places.type, T.StringType):
        raise unsupported("`format_number` with a pattern", "Give the number of decimal places.")
    arguments = ensure(number, T.NumericType), ensure(places, _INT)
    return per_row(_group_digits, _TEXT, *arguments, nullable=True)
