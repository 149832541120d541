"""Reading times by Java's patterns, as an expression.

`time_parser` defines the answers. DuckDB's `strptime` is many times faster, but it skips spaces and
takes `1` for `01`, so it gets only the texts that are written in one of the usual ways.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rayrdd_dataframe import logic, settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions import legacy_parser, time_parser
from rayrdd_dataframe.functions.binding import shared
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.civil_time import MONTHS
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.time_patterns import (
    CLOSE,
    OFFSETS,
    OPEN,
    Rules,
    Token,
    tokens,
)
from rayrdd_dataframe.functions.zones import from_local, last_instant, session_zone

_TEXT, _LONG, _BOOLEAN = T.StringType(), T.LongType(), T.BooleanType()
_DATE, _INSTANT, _CLOCK = T.DateType(), T.TimestampType(), T.TimestampNTZType()


def _months(length: int | None) -> str:
    return f"(?i:{'|'.join(name[:length] for name in MONTHS)})"


#: For each run of letters: the field that it reads, its usual texts, and the code of `strptime`.
_USUAL = {
    **dict.fromkeys(("y", "yyy", "yyyy"), ("year", r"\d{4}", "%Y")),
    "yy": ("year", r"\d\d", "%y"),
    **dict.fromkeys("ML", ("month", r"\d\d?", "%m")),
    **{one * 2: ("month", r"\d\d", "%m") for one in "ML"},
    **{one * 3: ("month", _months(3), "%b") for one in "ML"},
    **{one * 4: ("month", _months(None), "%B") for one in "ML"},
    "d": ("day", r"\d\d?", "%d"),
    "dd": ("day", r"\d\d", "%d"),
    "H": ("hour", r"(?:[01]?\d|2[0-3])", "%H"),
    "HH": ("hour", r"(?:[01]\d|2[0-3])", "%H"),
    "h": ("hour", r"(?:0?[1-9]|1[0-2])", "%I"),
    "hh": ("hour", r"(?:0[1-9]|1[0-2])", "%I"),
    "a": ("half_day", "(?i:[ap]m)", "%p"),
    "m": ("minute", r"[0-5]?\d", "%M"),
    "mm": ("minute", r"[0-5]\d", "%M"),
    "s": ("second", r"[0-5]?\d", "%S"),
    "ss": ("second", r"[0-5]\d", "%S"),
    **{"S" * n: ("fraction", rf"\d{{1,{min(n, 6)}}}", "%f") for n in range(1, 10)},
    **{
        letters: (
            "offset",
            rf"[+-](?:0\d|1[0-7])(?:{style.separator}[0-5]\d){{{style.least - 1},1}}",
            "%z",
        )
        for letters, style in OFFSETS.items()
        if not style.prefix and letters != "x"
    },
}
#: Of those, the runs that the legacy rules do not always read as `strptime` does.
_READ_OTHERWISE = {"X", "ZZ", "ZZZZZ", *("S" * n for n in range(1, 10) if n != 3)}
_MOST_SECTIONS = 4
_ZULU = Token("Z", is_plain=True)


class _Form(NamedTuple):
    """One way in which texts of a pattern are usually written."""

    parts: Sequence[Token]
    is_in_utc: bool = False


def read(text: Expr, pattern: Expr, kind: T.DataType, rules: Rules = Rules.CURRENT) -> Expr:
    """The date or the timestamp of either kind that a text names; null if it does not fit."""
    if rules is not Rules.CURRENT and kind != _CLOCK:  # Spark 2 had no timestamp without a zone.
        in_file = Literal(rules is Rules.LEGACY_FILES, _BOOLEAN)
        return cast(shared(lambda value: _by_legacy_rules(value, pattern, in_file), text), kind)
    if kind == _DATE:
        # The session's zone would only be taken away again.
        has_zone = not isinstance(pattern, Literal) or any(
            one.letters[:1] in set("VzOXxZ") for one in tokens(pattern.value, for_reading=True)
        )
        return cast(read(text, pattern, _INSTANT if has_zone else _CLOCK), _DATE)

    def in_python(value: Expr) -> Expr:
        zone = [Literal(session_zone().name, _TEXT)] if kind == _INSTANT else []
        parse = time_parser.parse_time if zone else time_parser.parse_clock
        micros = per_row(parse, _LONG, value, pattern, *zone, raises=True)
        return call("to_timestamp", "make_timestamp({0})", kind, micros, nullable=True)

    def either(value: Expr) -> Expr:
        rest = logic.case([(_matches(value, time_parser.plausible(written)), in_python(value))])
        forms = [one for one in _forms(written) if _is_read_natively(one.parts, kind)]
        usual = [(_matches(value, _regex(one.parts)), _strptime(value, one, kind)) for one in forms]
        return logic.coalesce(logic.case(usual), rest) if usual else rest

    if not isinstance(pattern, Literal):
        return in_python(text)
    written = str(pattern.value)
    return shared(either, text)


def _by_legacy_rules(text: Expr, pattern: Expr, in_file: Expr) -> Expr:
    zone = Literal(session_zone().name, _TEXT)
    micros = per_row(legacy_parser.parse_time, _LONG, text, pattern, zone, in_file, raises=True)
    exact = call("to_timestamp", "make_timestamp({0})", _INSTANT, micros, nullable=True)
    parts = legacy_parser.readable(pattern.value) if isinstance(pattern, Literal) else []
    letters = {one.letters for one in parts}
    if not _is_read_natively(parts, _INSTANT) or letters & _READ_OTHERWISE:
        return exact
    regex = Literal(_rough_regex(parts), _TEXT)
    start = Literal(f"^({regex.value})[ -/:-DF-~]", _TEXT)
    template = "if(regexp_full_match({0}, {1}), {0}, regexp_extract({0}, {2}, 1))"
    usual = call("usual", template, _TEXT, text, regex, start)
    kind = _INSTANT if _has_offset(parts) else _CLOCK
    # Before 1900, the calendar and the zones' rules differ.
    last = settings.current().now.year + legacy_parser.YEARS_AHEAD if "yy" in letters else 9999
    template = (
        f"CASE WHEN {{0}} >= DATE '1900-01-02' AND {{0}} < DATE '{last}-01-01' THEN {{0}} END"
    )
    time = call("recent", template, kind, _strptime(usual, _Form(parts), kind), nullable=True)
    return logic.coalesce(time if kind == _INSTANT else last_instant(time), exact)


def _rough_regex(parts: Sequence[Token]) -> str:
    """The usual texts under the legacy rules, where a number that stands apart needs no padding."""

    def usual(before: Token, token: Token, after: Token) -> str:
        if token.letters == "SSS":
            return r"\d{3}"
        if token.letters in OFFSETS:  # Offsets of over 12 hours may be refused.
            return _regex([token]).replace("1[0-7]", "1[0-2]")
        is_apart = all(one.is_plain and not one.text.isdigit() for one in (before, after))
        is_padded = token.letters in ("MM", "dd", "HH", "hh", "mm", "ss")
        return _regex([Token(token.text[0]) if is_apart and is_padded else token])

    padded = [_ZULU, *parts, _ZULU]
    return "".join(map(usual, padded, parts, padded[2:]))


def _matches(text: Expr, regex: str) -> Expr:
    return call("fits", "regexp_full_match({0}, {1})", _BOOLEAN, text, Literal(regex, _TEXT))


def _forms(pattern: str) -> Iterator[_Form]:
    parts = tokens(pattern, for_reading=True)
    for chosen in _choices(parts) if parts.count(OPEN) <= _MOST_SECTIONS else ():
        # A year leaves no digits for the numbers on the other side of a bracket.
        if any(mine and {mine} != _reserved_by_years(parts) for mine in _reserved_by_years(chosen)):
            continue
        yield _Form(chosen)
        last = chosen[-1].letters if chosen else ""
        if last in OFFSETS and OFFSETS[last].zero == "Z" and not _has_offset(chosen[:-1]):
            yield _Form([*chosen[:-1], _ZULU], is_in_utc=True)


def _reserved_by_years(parts: Sequence[Token]) -> set[int]:
    years = (at for at, one in enumerate(parts) if one.letters == "yyyy")
    return {time_parser.digits_reserved(parts[at], parts[at + 1 :]) for at in years}


def _has_offset(parts: Sequence[Token]) -> bool:
    return any(one.letters in OFFSETS for one in parts)


def _choices(parts: Sequence[Token]) -> Iterator[list[Token]]:
    """The pattern with each section present or absent, wherever Java is sure to read it so."""
    if OPEN not in parts:
        yield list(parts)
        return
    start = parts.index(OPEN)
    end = next(
        at
        for at in range(start, len(parts))
        if parts[start : at + 1].count(OPEN) == parts[start : at + 1].count(CLOSE)
    )
    before, inside, after = parts[:start], parts[start + 1 : end], parts[end + 1 :]
    for rest in _choices([*inside, *after]):
        yield [*before, *rest]
    for rest in _choices(after):
        if not rest or (inside and _start_differently(inside[0], rest[0])):
            yield [*before, *rest]


def _start_differently(a: Token, b: Token) -> bool:
    def starts(token: Token) -> set[str] | None:
        if token.letters in OFFSETS:
            return set("+-zg")
        return {token.text[0].lower()} if token.is_plain else None

    first, second = starts(a), starts(b)
    return first is not None and second is not None and not first & second


def _is_read_natively(parts: Sequence[Token], kind: T.DataType) -> bool:
    letters = [one.text for one in parts if not one.is_plain]
    if not letters or not all(one in _USUAL for one in letters):
        return False
    fields = [_USUAL[one][0] for one in letters]
    if len(set(fields)) < len(fields) or ("a" in letters) != bool({"h", "hh"} & set(letters)):
        return False
    if "offset" in fields and (kind == _CLOCK or "yy" in letters):
        return False
    return all(_ends_clearly(one, parts[at + 1 :]) for at, one in enumerate(parts))


def _ends_clearly(token: Token, following: Sequence[Token]) -> bool:
    """Whether Java, `strptime` and the usual texts all agree on where this part ends."""
    if token.letters in OFFSETS:
        return not following or following[0] == Token(" ", is_plain=True)
    counts = time_parser.digit_counts(token)
    if counts is None or counts == (2, 2):
        return True
    reserved = time_parser.digits_reserved(token, following) if token.text == "yyyy" else 0
    rest = following[reserved // 2 :]
    return not rest or not (time_parser.digit_counts(rest[0]) or rest[0].text[0].isdigit())


def _regex(parts: Sequence[Token]) -> str:
    def usual(token: Token) -> str:
        if token.is_plain:
            return time_parser.escaped(token.text)
        return (
            rf"\d{{1,{len(token.text)}}}" if _has_nanos(parts) == token else _USUAL[token.text][1]
        )

    return "".join(map(usual, parts))


def _has_nanos(parts: Sequence[Token]) -> Token | None:
    """A fraction finer than microseconds, if it follows the only point of the pattern."""
    points = [at for at, one in enumerate(parts[:-1]) if one.is_plain and "." in one.text]
    if len(points) != 1 or parts[points[0]].text != ".":
        return None
    fraction = parts[points[0] + 1]
    return fraction if fraction.letters.startswith("S" * 7) else None


def _strptime(text: Expr, form: _Form, kind: T.DataType) -> Expr:
    codes = [
        one.text.replace("%", "%%") if one.is_plain else _USUAL[one.text][2] for one in form.parts
    ]
    source = r"regexp_replace({0}, '(\.\d{{6}})\d+', '\1')" if _has_nanos(form.parts) else "{0}"
    if "%Y" not in codes and "%y" not in codes:
        source, codes = f"'1970;' || {source}", ["%Y;", *codes]
    template = f"try_strptime({source}, {{1}})"
    if "%y" in codes:
        # It starts two-digit years at 1969, and Java at 2000.
        later = "if(year(clock) < 2000, clock + INTERVAL 100 YEAR, clock)"
        template = f"invoke(lambda clock: {later}, {template})"
    if "%z" in codes:
        template = f"make_timestamp(epoch_us({template}))"
    is_absolute = "%z" in codes or form.is_in_utc
    layout = Literal("".join(codes), _TEXT)
    time = call("strptime", template, kind if is_absolute else _CLOCK, text, layout, nullable=True)
    return from_local(time) if time.type != kind else time
