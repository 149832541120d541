"""Values as Spark writes them, in a cast to string and in `show`."""

from dataclasses import dataclass, replace

from rayrdd_dataframe import logic, settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import variant_text
from rayrdd_dataframe.expressions import Call, Expr, Literal, call
from rayrdd_dataframe.functions.casts_of_numbers import units
from rayrdd_dataframe.functions.modes import Mode
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.templates import enclose, fields_of, variable
from rayrdd_dataframe.functions.zones import to_local

_STRING = T.StringType()
_PLAIN = "CAST({0} AS VARCHAR)"

# DuckDB finds the same shortest digits as Java, but moves to an exponent at other sizes.
_EXPONENT = (
    "CASE WHEN contains(shown, 'e') THEN split_part(shown, 'e', 2)::INTEGER "
    "WHEN shown LIKE '0.%' THEN 1 + length(ltrim(shown, '0.')) - length(shown) "
    "ELSE strpos(shown, '.') - 2 END"
)
_SCIENTIFIC = (
    "invoke(lambda digits: digits[1] || '.' || coalesce(nullif(digits[2:], ''), '0'), "
    f"trim(replace(split_part(shown, 'e', 1), '.', ''), '0')) || 'E' || {_EXPONENT}"
)
# Java writes at least two digits, and for the smallest values the second is not a zero.
_SMALLEST: dict[T.DataType, str] = {
    T.DoubleType(): "WHEN '5e-324' THEN '4.9E-324'",
    T.FloatType(): "WHEN '1e-45' THEN '1.4E-45'",
}
# DuckDB would mark years before the first with "(BC)", and put no sign before five digits.
_YEAR = "CASE WHEN year({0}) < 0 THEN '-' WHEN year({0}) > 9999 THEN '+' ELSE '' END"
_MOMENT = (
    f"CASE WHEN year({{0}}) BETWEEN 1 AND 9999 THEN {_PLAIN} ELSE {_YEAR} "
    rf"|| printf('%04d', abs(year({{0}}))) || regexp_replace({_PLAIN}, '^\d+| \(BC\)', '', 'g') END"
)
# Java puts U+FFFD where bytes are not UTF-8, and DuckDB a question mark. So true question marks
# are kept out of its way, by decoding the pieces between them.
_DECODED = (
    "coalesce(invoke(lambda bytes: TRY(decode(bytes)), {0}), array_to_string(list_transform("
    "string_split({0}::VARCHAR, '?'), "
    "lambda piece: replace(decode(piece::BLOB, 'replace'), '?', chr(65533))), '?'))"
)
_HEXADECIMAL = r"('[' || rtrim(regexp_replace(hex({0}), '..', '\0 ', 'g')) || ']')"


@dataclass(frozen=True)
class _Style:
    null: str
    binary: str
    #: Whether a decimal below a millionth has an exponent.
    exponents: bool = False


_CAST, _SHOW = _Style("null", _DECODED), _Style("NULL", _HEXADECIMAL)


def to_text(value: Expr, mode: Mode = Mode.ANSI) -> Expr:
    return _written(value, replace(_CAST, exponents=mode is Mode.LEGACY))


def pretty(value: Expr) -> Expr:
    """The text that `show` prints, which is never null."""
    return _or_null(value, _SHOW)


def java_double(value: Expr) -> Expr:
    """A double or a float as Java writes it, such as `1.0E10`."""
    scientific = f"CASE shown {_SMALLEST[value.type]} WHEN 'inf' THEN 'Infinity' "
    scientific += f"ELSE {_SCIENTIFIC} END"
    template = (
        f"CASE WHEN {{0}} = 0 OR (abs({{0}}) >= 1e-3 AND abs({{0}}) < 1e7) THEN {_PLAIN} "
        "WHEN isnan({0}) THEN 'NaN' ELSE if({0} < 0, '-', '') "
        f"|| invoke(lambda shown: {scientific}, abs({{0}})::VARCHAR) END"
    )
    return call("cast", template, _STRING, value)


def variant_json(value: Expr) -> Expr:
    zone = Literal(settings.current().time_zone, _STRING)
    is_plain = rf"NOT (contains({{0}}, '{variant_text.MARK}') OR contains({{0}}, '\u'))"
    return per_row(variant_text.to_json, _STRING, value, zone, shortcut=(is_plain, "{0}"))


def _or_null(value: Expr, style: _Style) -> Expr:
    return logic.coalesce(_written(value, style), Literal(style.null, _STRING))


def _written(value: Expr, style: _Style) -> Expr:
    match kind := value.type:
        case T.StringType():
            return value
        case T.VariantType():
            return variant_json(value)
        case T.UserDefinedType():
            stored = call("cast", "{0}", kind.sqlType(), value)
            return (
                per_row(kind._text_of, _STRING, stored)
                if kind._text_of
                else _written(stored, style)
            )
        case T.FloatType() | T.DoubleType():
            return java_double(value)
        case T.TimestampType():
            return _written(to_local(value), style)
        case T.ArrayType() | T.MapType() | T.StructType():
            return _container(value, kind, style)
        case T.DateType() | T.TimestampNTZType():
            template = _MOMENT
        case T.DecimalType():
            template = _decimal(kind, style)
        case T.BinaryType():
            template = style.binary
        case T.AnsiIntervalType():
            template = _interval(kind)
        case T.CalendarIntervalType():
            template = _calendar_interval()
        case _:
            template = _PLAIN
    return call("cast", template, _STRING, value)


def _decimal(kind: T.DecimalType, style: _Style) -> str:
    # DuckDB leaves out the leading zero if the type has no room for it.
    plain = f"replace({_PLAIN}, '.', '0.')" if kind.precision == kind.scale else _PLAIN
    if not style.exponents or kind.scale <= 6:
        return plain
    digits = f"coalesce(nullif(ltrim({_PLAIN}, '-0.'), ''), '0')"
    exponent = f"(length(digits) - {kind.scale + 1})"
    body = f"rtrim(digits[1] || '.' || digits[2:], '.') || 'E' || {exponent}"
    small = f"if({{0}} < 0, '-', '') || invoke(lambda digits: {body}, {digits})"
    return f"CASE WHEN trunc({{0}}, 6) = 0 THEN {small} ELSE {plain} END"


def _container(value: Expr, kind: T.ArrayType | T.MapType | T.StructType, style: _Style) -> Expr:
    if isinstance(kind, T.ArrayType):
        parts = [variable("item", kind.elementType)]
    elif isinstance(kind, T.MapType):
        parts = [variable("item.key", kind.keyType), variable("item.value", kind.valueType)]
    else:
        parts = fields_of("item", kind)

    def template(*texts: str) -> str:
        if isinstance(kind, T.StructType):
            joined = " || ', ' || ".join(texts) or "''"
            body = f"CASE WHEN item IS NOT NULL THEN '{{{{' || {joined} || '}}}}' END"
            return f"invoke(lambda item: {body}, {{0}})"
        is_map = isinstance(kind, T.MapType)
        items, start, end = ("map_entries({0})", "{{", "}}") if is_map else ("{0}", "[", "]")
        each = " || ' -> ' || ".join(texts)
        listed = f"array_to_string(list_transform({items}, lambda item: {each}), ', ')"
        return f"('{start}' || {listed} || '{end}')"

    return enclose(template, _STRING, value, *[_or_null(part, style) for part in parts])


def _fraction(micros: str) -> str:
    return f"rtrim(rtrim(printf('.%06d', abs({micros} % 1000000)), '0'), '.')"


def _interval(kind: T.AnsiIntervalType) -> str:
    months = isinstance(kind, T.YearMonthIntervalType)
    forms = ("%d", "-%d") if months else ("%d", " %02d", ":%02d", ":%02d")
    fields, size = range(kind.startField, kind.endField + 1), units(kind)
    form = "".join(forms[field] for field in fields).lstrip("-: ")
    counts = [
        f"abs({{0}}{f' % {size[field - 1]}' if field > kind.startField else ''} // {size[field]})"
        for field in fields
    ]
    text = f"printf('{form}', {', '.join(counts)})"
    if kind.endField == T.DayTimeIntervalType.SECOND:
        text += f" || {_fraction('{0}')}"
    ending = T.sql_name(kind).removeprefix("INTERVAL")
    return f"('INTERVAL ''' || if({{0}} < 0, '-', '') || {text} || '''{ending}')"


def _calendar_interval() -> str:
    counts = [
        f"nullif({unit}({{0}}), 0) || ' {unit}s'"
        for unit in ("year", "month", "day", "hour", "minute")
    ]
    micros = "microsecond({0})"
    seconds = f"if({micros} < 0, '-', '') || abs({micros} // 1000000) || {_fraction(micros)}"
    counts.append(f"nullif({seconds}, '0') || ' seconds'")
    listed = f"coalesce(nullif(concat_ws(' ', {', '.join(counts)}), ''), '0 seconds')"
    return f"CASE WHEN {{0}} IS NOT NULL THEN {listed} END"


def bytes_behind(text: Expr) -> Expr | None:
    """The binary value that `text` is a cast of, if it is one."""
    return text.arguments[0] if isinstance(text, Call) and text.template == _DECODED else None


def unless_replaced(text: Expr) -> Expr:
    """`text`, which raises if a cast from binary may have put U+FFFD in place of its bytes."""
    message = (
        "rayrdd does not support reading the bytes of a string that was made from invalid UTF-8. "
        "Give the function the binary column."
    )
    refusal = logic.failure("NOT_IMPLEMENTED", message)
    template = f"CASE WHEN contains({{0}}, chr(65533)) THEN {refusal} ELSE {{0}} END"
    return call("unless_replaced", template, _STRING, text, raises=True)
