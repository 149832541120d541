"""Types written out: in SQL, as a column list and as an outline."""

import re
from collections.abc import Iterator

from rayrdd_dataframe.types.atomic import AnsiIntervalType, CharType, DecimalType, VarcharType
from rayrdd_dataframe.types.base import DataType
from rayrdd_dataframe.types.nested import ArrayType, MapType, StructField, StructType
from rayrdd_dataframe.types.user_defined import UserDefinedType, stored_type

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def sql_name(data_type: DataType) -> str:
    """Spark's SQL spelling of a type, such as `ARRAY<BIGINT>`."""
    match data_type := stored_type(data_type):
        case ArrayType():
            return f"ARRAY<{sql_name(data_type.elementType)}>"
        case MapType():
            return f"MAP<{sql_name(data_type.keyType)}, {sql_name(data_type.valueType)}>"
        case StructType():
            return f"STRUCT<{', '.join(_field_sql(field, ': ') for field in data_type)}>"
    return data_type.simpleString().upper()


def column_list(schema: StructType) -> str:
    """A schema as it would stand in `CREATE TABLE`."""
    return ",".join(_field_sql(field, " ") for field in schema)


def tree_string(schema: StructType, max_depth: int) -> str:
    """A schema as an outline; a depth of zero or less sets no limit."""
    return "root\n" + "".join(_outline(schema, " |", max_depth if max_depth > 0 else -1))


def sql_identifier(name: str) -> str:
    """In backticks, unless it is plain."""
    return name if _PLAIN_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def _field_sql(field: StructField, separator: str) -> str:
    text = sql_identifier(field.name) + separator + sql_name(field.dataType)
    if not field.nullable:
        text += " NOT NULL"
    if "comment" in field.metadata:
        comment = str(field.metadata["comment"]).replace("\\", "\\\\").replace("'", "\\'")
        text += f" COMMENT '{comment}'"
    return text


def _outline(parent: DataType, prefix: str, levels_left: int) -> Iterator[str]:
    if levels_left == 0:
        return
    for label, child, note in _members(parent):
        has_parameters = isinstance(child, DecimalType | CharType | VarcharType | AnsiIntervalType)
        is_sparks = isinstance(child, UserDefinedType) and child.scalaUDT()
        name = child.simpleString() if has_parameters or is_sparks else child.typeName()
        yield f"{prefix}-- {label}: {name}{note}\n"
        yield from _outline(child, prefix + "    |", levels_left - 1)


def _members(parent: DataType) -> Iterator[tuple[str, DataType, str]]:
    match parent:
        case ArrayType():
            yield "element", parent.elementType, _note("containsNull", parent.containsNull)
        case MapType():
            yield "key", parent.keyType, ""
            yield "value", parent.valueType, _note("valueContainsNull", parent.valueContainsNull)
        case StructType():
            for field in parent:
                label = escape_controls(field.name)
                yield label, field.dataType, _note("nullable", field.nullable)


def _note(name: str, flag: bool) -> str:
    return f" ({name} = {'true' if flag else 'false'})"


_ESCAPES = str.maketrans(
    {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"}
)


def escape_controls(text: str) -> str:
    """Spell out the control characters that would break a printed layout."""
    return text.translate(_ESCAPES)
