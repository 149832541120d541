"""URLs: their parts by the grammar that Java's `URI` follows, and the encoding of forms."""

import re
from collections.abc import Callable

from rayrdd_dataframe import logic, settings
from rayrdd_dataframe.errors import SparkRuntimeException
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions.binding import shared
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import apply, function, scalar
from rayrdd_dataframe.functions.templates import escaped
from rayrdd_dataframe.functions.text_arguments import BOOLEAN, INT, TEXT, known, only_text, texts
from rayrdd_dataframe.kernel.rendering import quote


def _characters(punctuation: str) -> str:
    """One unreserved or escaped character, one of `punctuation`, or a visible one beyond ASCII."""
    return rf"(?:[-\w!.~'()*{punctuation}]|%[[:xdigit:]]{{2}}|[^\x00-\x9f\pZ])"


def _ipv6() -> str:
    group = "[[:xdigit:]]{1,4}"
    # `::` stands for one group or more, and an IPv4 address at the end counts as two.
    forms = [f"(?:{group}:){{6}}(?:{group}:{group}|{_IPV4})"]
    for before in range(8):
        start = f"(?:{group}:){{{before}}}:" if before else "::"
        ends = [f"(?:{group}:){{0,{6 - before}}}{group}"] * (before < 7)
        ends += [f"(?:{group}:){{0,{5 - before}}}{_IPV4}"] * (before < 6)
        forms.append(f"{start}(?:{'|'.join(ends)})?")
    return rf"\[(?:{'|'.join(forms)})(?:%[\w.]+)?\]"


def _up_to(most: int) -> str:
    """The digits of a number no greater than `most`, or none."""
    digits = str(most)
    less = (
        rf"{digits[:at]}[0-{int(digit) - 1}]\d{{{len(digits) - at - 1}}}"
        for at, digit in enumerate(digits)
        if digit != "0"
    )
    return rf"0*(?:\d{{0,{len(digits) - 1}}}|{'|'.join(less)}|{digits})"


_BYTE = r"0*(?:1?\d?\d|2[0-4]\d|25[0-5])"
_IPV4 = rf"{_BYTE}(?:\.{_BYTE}){{3}}"
_LABEL_END = "(?:[-[:alnum:]]*[[:alnum:]])?"
_HOST_NAME = rf"(?:(?:[[:alnum:]]{_LABEL_END}\.)+[[:alpha:]]|[[:alnum:]]){_LABEL_END}\.?"
_USER = f"(?:{_characters(';:&=+$,')}*@)?"
_SERVER = f"{_USER}(?:{_ipv6()}|{_IPV4}|{_HOST_NAME})(?::{_up_to(2**31 - 1)})?"
_SEGMENT, _ANY = _characters(":@&=+$,;"), _characters(r";/?:@&=+$,\[\]")
_SCHEME = "[[:alpha:]][-+.[:alnum:]]*:"
_QUERY, _FRAGMENT = rf"(?:\?{_ANY}*)?", f"(?:#{_ANY}*)?"
_PATH = f"(?:/{_SEGMENT}*)*"
_ROOTED = f"//(?:{_SERVER}|{_SEGMENT}*){_PATH}|/(?:{_SEGMENT}+{_PATH})?"
_RELATIVE = f"{_characters('@&=+$,;')}+{_PATH}"
_OPAQUE = _SCHEME + _characters(r";?:@&=+$,\[\]") + f"{_ANY}*"
_URL = f"(?:(?:(?:{_SCHEME})?(?:{_ROOTED})|{_RELATIVE})?{_QUERY}|{_OPAQUE}){_FRAGMENT}"
_BEFORE_PATH = "^(?:[^:/?#]+:)?"


def _sql(pattern: str) -> str:
    return escaped(quote(pattern))


def _found(pattern: str) -> str:
    return f"regexp_extract({{0}}, {_sql(pattern)}, 1)"


def _after(sign: str, text: str) -> str:
    start = f"instr({text}, '{sign}') + 1"
    return f"CASE WHEN contains({text}, '{sign}') THEN substring({text}, {start}) END"


def _if_hierarchical(part: str) -> str:
    return f"CASE WHEN NOT regexp_matches({{0}}, '^[^:/?#]+:[^/]') THEN {part} END"


def _if_server(part: str) -> str:
    is_server = f"regexp_full_match(authority, {_sql(_SERVER)})"
    return f"invoke(lambda authority: CASE WHEN {is_server} THEN {part} END, {_AUTHORITY})"


_IS_URL = (
    f"regexp_full_match({{0}}, {_sql(_URL)}) AND NOT regexp_full_match({{0}}, '{_BEFORE_PATH}//')"
)
_AUTHORITY = _found(f"{_BEFORE_PATH}//([^/?#]*)")
_PARTS = {
    "PROTOCOL": f"nullif({_found('^([^:/?#]+):')}, '')",
    "AUTHORITY": f"nullif({_AUTHORITY}, '')",
    "HOST": _if_server(r"regexp_replace(split_part(authority, '@', -1), ':\d*$', '')"),
    "USERINFO": _if_server("if(contains(authority, '@'), split_part(authority, '@', 1), NULL)"),
    "PATH": _if_hierarchical(_found(f"{_BEFORE_PATH}(?://[^/?#]*)?([^?#]*)")),
    "FILE": _if_hierarchical(_found(f"{_BEFORE_PATH}(?://[^/?#]*)?([^#]*)")),
    "QUERY": _if_hierarchical(_after("?", "split_part({0}, '#', 1)")),
    "REF": _after("#", "{0}"),
}


def _part_of(url: Expr, part: Expr, *, raises: bool) -> Expr:
    chosen = {name: _PARTS[name]} if (name := known(part)) in _PARTS else _PARTS
    branches = " ".join(f"WHEN {{1}} = '{name}' THEN {sql}" for name, sql in chosen.items())
    template = f"CASE WHEN {_IS_URL} THEN CASE {branches} END"
    if raises:  # A URL can hold a password, so it is not shown.
        message = "A value is not a URL. Use try_parse_url to get NULL instead."
        failure = logic.failure("INVALID_URL", message)
        template += f" WHEN {{0}} IS NOT NULL AND {{1}} IS NOT NULL THEN {failure}"
    return call("parse_url", f"{template} END", TEXT, url, part, nullable=True, raises=raises)


def _parse(url: Expr, part: Expr, key: Expr | None, *, raises: bool) -> Expr:
    url, part = only_text(url), only_text(part)
    if key is None:
        return _part_of(url, part, raises=raises)
    key = only_text(key)
    is_query = call("is_query", "({0} = 'QUERY' AND {1} IS NOT NULL)", BOOLEAN, part, key)
    query = logic.case([(is_query, _part_of(url, Literal("QUERY", TEXT), raises=raises))])
    # To Spark the key is a regular expression.
    pattern = apply("concat", Literal("(&|^)", TEXT), key, Literal("=([^&]*)", TEXT))
    value = apply("regexp_extract", query, pattern, Literal(2, INT))
    return logic.case([(apply("rlike", query, pattern), value)])


@function("parse_url")
def _parse_url(url: Expr, part: Expr, key: Expr | None = None) -> Expr:
    return _parse(url, part, key, raises=settings.current().ansi)


@function("try_parse_url")
def _try_parse_url(url: Expr, part: Expr, key: Expr | None = None) -> Expr:
    return _parse(url, part, key, raises=False)


scalar(
    "url_encode",
    [TEXT],
    TEXT,
    "replace(replace(replace(url_encode({0}), '%20', '+'), '%2A', '*'), '~', '%7E')",
    nullable=True,
)

# Java reads the two characters as a number, which may have a sign.
_ESCAPE = re.compile(rb"%(?:[0-9a-fA-F+][0-9a-fA-F]|-0)")
_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")
# Null for what is not plainly encoded.
_DECODED = (
    "CASE WHEN NOT regexp_matches({0}, '%(?:[[:xdigit:]]?(?:[^[:xdigit:]]|$))')"
    " THEN invoke(lambda form: TRY(url_decode(form)), replace({0}, '+', ' ')) END"
)


def _decoded_or_null(text: str) -> str | None:
    data = text.encode()
    if b"%" in _ESCAPE.sub(b"", data):
        return None
    spaced = re.sub(rb"(?<!%)\+", b" ", data)
    data = _ESCAPE.sub(lambda found: bytes([int(found[0][1:], 16)]), spaced)
    # Java takes an encoded surrogate for one fault, and Python for three.
    return _SURROGATE.sub(b"\xff", data).decode(errors="replace")


def _decoded(text: str) -> str:
    if (decoded := _decoded_or_null(text)) is None:
        message = (
            "A % is not followed by two hexadecimal digits. try_url_decode gives NULL instead."
        )
        raise SparkRuntimeException(message, "CANNOT_DECODE_URL")
    return decoded


def _decode(text: Expr, exactly: Callable[[str], str | None]) -> Expr:
    def either(value: Expr) -> Expr:
        usual = call("url_decode", _DECODED, TEXT, value, nullable=True)
        rest = per_row(exactly, TEXT, value, nullable=True, raises=exactly is _decoded)
        return logic.coalesce(usual, rest)

    return shared(either, *texts(text))


function("url_decode")(lambda text: _decode(text, _decoded))
function("try_url_decode")(lambda text: _decode(text, _decoded_or_null))
