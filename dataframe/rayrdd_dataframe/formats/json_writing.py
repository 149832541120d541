"""Values as JSON."""

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import json_text
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.formats import spelling
from rayrdd_dataframe.formats.columns import in_zone
from rayrdd_dataframe.formats.options import Options, Style
from rayrdd_dataframe.formats.spelling import TEXT, concat, or_else, sql
from rayrdd_dataframe.functions.casts_to_text import variant_json
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.user_types import unwrap


def quoted(text: Expr) -> Expr:
    return sql("to_json({0})::VARCHAR", text)


def unquoted(string: Expr) -> Expr:
    return sql(r"if(contains({0}, '\'), json_extract_string({0}, '$'), {0}[2:-2])", string)


class JsonWriter:
    #: The types that DuckDB writes in the same way.
    alike: tuple[type[T.DataType], ...] = (T.StringType, T.IntegralType, T.BooleanType)

    def __init__(self, options: Options, style: Style) -> None:
        self._style = style
        self._null_field = None if options.flag("ignoreNullFields", True) else "null"
        self._is_pretty = options.flag("pretty")
        self._sorts_keys = options.flag("sortKeys")
        self._is_ascii = options.flag("writeNonAsciiCharacterAsCodePoint")

    def write(self, value: Expr) -> Expr:
        """The value's text; null for null."""
        text = self._value(value, 0)
        if not self._is_ascii:
            return text
        return per_row(_in_ascii, TEXT, text, shortcut=("strlen({0}) = length({0})", "{0}"))

    def _value(self, value: Expr, depth: int) -> Expr:
        match value.type:
            case T.UserDefinedType():
                return self._value(unwrap(value), depth)
            case T.StructType():
                return spelling.if_present(value, lambda struct: self.struct(struct, depth))
            case T.MapType():
                return self._map(value, depth)
            case T.ArrayType(elementType=element):
                if isinstance(element, self.alike) and not self._is_pretty:
                    return quoted(value)
                return self._array(value, depth)
        return self.leaf(value)

    def leaf(self, value: Expr) -> Expr:
        match value.type:
            case T.VariantType():
                with in_zone(self._style.zone):
                    return variant_json(value)
            case T.StringType():
                return quoted(value)
            case T.BinaryType():
                return quoted(sql("base64({0})", value))
        text = spelling.flat(value, self._style)
        if isinstance(value.type, T.FloatType | T.DoubleType):
            return sql("""if(isfinite({0}), {1}, '"' || {1} || '"')""", value, text)
        return text if isinstance(value.type, T.NumericType | T.BooleanType) else quoted(text)

    def struct(self, struct: Expr, depth: int) -> Expr:
        fields = spelling.fields(struct)
        if self._sorts_keys:
            fields.sort(key=lambda field: field[0])
        members = [
            concat(
                json_text.compact(name) + self._colon(),
                or_else(self._value(value, depth + 1), self._null_field),
            )
            for name, value in fields
        ]
        return self._object(spelling.joined("," + self._margin(depth + 1), members), depth)

    def _map(self, mapping: Expr, depth: int) -> Expr:
        def member(entry: Expr) -> Expr:
            key, value = spelling.key_and_value(entry)
            written = or_else(self._value(value, depth + 1), "null")
            return concat(self.leaf(self._key(key)), self._colon(), written)

        def keyed(entry: Expr) -> Expr:
            pair = T.StructType().add("key", TEXT).add("member", TEXT)
            key = self._key(spelling.key_and_value(entry)[0])
            return sql("struct_pack(f0 := {0}, f1 := {1})", key, member(entry), kind=pair)

        entries, separator = spelling.entries(mapping), "," + self._margin(depth + 1)
        if not self._sorts_keys:
            return self._object(spelling.each_joined(separator, entries, member), depth)
        pairs = spelling.each(entries, keyed)
        in_order = sql("list_sort({0})", pairs, kind=pairs.type)
        members = spelling.each_joined(separator, in_order, lambda one: spelling.fields(one)[1][1])
        return self._object(members, depth)

    def _key(self, key: Expr) -> Expr:
        if not isinstance(key.type, T.AtomicType | T.NullType) or key.type == T.BinaryType():
            raise unsupported(f"JSON keys of type {T.sql_name(key.type)}")
        if not self._style.careful:  # Spark writes the number that it holds for these.
            if isinstance(key.type, T.DateType):
                return sql("({0} - DATE '1970-01-01')::VARCHAR", key)
            if isinstance(key.type, T.TimestampType | T.TimestampNTZType):
                return sql("epoch_us({0})::VARCHAR", key)
            if isinstance(key.type, T.AnsiIntervalType):
                return sql("{0}::VARCHAR", key)
        return spelling.flat(key, self._style)

    def _array(self, array: Expr, depth: int) -> Expr:
        items = spelling.each_joined(
            ", " if self._is_pretty else ",",
            array,
            lambda item: or_else(self._value(item, depth), "null"),
        )
        if not self._is_pretty:
            return concat("[", items, "]")
        return sql("if({0} = '', '[ ]', '[ ' || {0} || ' ]')", items)

    def _object(self, members: Expr, depth: int) -> Expr:
        if not self._is_pretty:
            return concat("{", members, "}")
        start, end = "{" + self._margin(depth + 1), self._margin(depth) + "}"
        return sql("if({0} = '', {1}, {2} || {0} || {3})", members, "{ }", start, end)

    def _colon(self) -> str:
        return " : " if self._is_pretty else ":"

    def _margin(self, depth: int) -> str:
        return "\n" + "  " * depth if self._is_pretty else ""


def _in_ascii(text: str) -> str:
    return json_text.escaped_beyond(text, "\x7f")
