"""SHOW CREATE TABLE: the statement that would make a table or a view again."""

import re
from collections.abc import Iterable, Mapping

from rayrdd.errors import AnalysisException
from rayrdd.sql.warehouse.entries import Table, View
from rayrdd.sql.warehouse.names import TemporaryView
from rayrdd_dataframe import types as T
from rayrdd_dataframe.commands import COMMENT, DEFAULT
from rayrdd_dataframe.syntax import quoted
from rayrdd_storage.paths import as_uri

_COLLATION = " COLLATE UTF8_BINARY"


def definition(entry: Table | View | TemporaryView) -> str:
    if isinstance(entry, TemporaryView):
        raise AnalysisException(f"{entry.name} is temporary.", "EXPECT_PERMANENT_VIEW_NOT_TEMP")
    lines = _view(entry) if isinstance(entry, View) else _table(entry)
    return "".join(f"{line}\n" for line in lines if line)


def _table(table: Table) -> list[str]:
    layout = table.layout
    return [
        _block(
            f"CREATE TABLE {'.'.join(map(_name, table.name.parts))}", map(_column, table.schema)
        ),
        f"USING {table.format}",
        _properties("OPTIONS", table.options),
        _columns("PARTITIONED BY", layout.partition_by),
        _columns("CLUSTER BY", layout.cluster_by),
        _columns("CLUSTERED BY", layout.bucket_by),
        _columns("SORTED BY", layout.sort_by),
        f"INTO {layout.buckets} BUCKETS" if layout.buckets else "",
        _comment(table.comment).lstrip(),
        "" if table.is_managed else f"LOCATION {_string(as_uri(table.location))}",
        _properties("TBLPROPERTIES", table.properties),
    ]


def _view(view: View) -> list[str]:
    columns = (_name(one.name) + _comment(one.metadata.get(COMMENT)) for one in view.schema)
    return [
        _block(f"CREATE VIEW {'.'.join(view.name)}", columns),
        _comment(view.comment).lstrip(),
        _properties("TBLPROPERTIES", view.properties),
        f"WITH SCHEMA {view.schema_mode}",
        f"AS {view.text}",
    ]


def _column(column: T.StructField, separator: str = " ") -> str:
    default = f" DEFAULT {column.metadata[DEFAULT]}" if DEFAULT in column.metadata else ""
    comment = _comment(column.metadata.get(COMMENT))
    return f"{_name(column.name)}{separator}{_type(column.dataType)}{default}{comment}"


def _type(kind: T.DataType) -> str:
    match kind:
        case T.ArrayType():
            return f"ARRAY<{_type(kind.elementType)}>"
        case T.MapType():
            return f"MAP<{_type(kind.keyType)}, {_type(kind.valueType)}>"
        case T.StructType():
            return f"STRUCT<{', '.join(_column(one, ': ') for one in kind)}>"
    is_text = isinstance(kind, T.StringType | T.CharType | T.VarcharType)
    return T.sql_name(kind) + _COLLATION * is_text


def _block(head: str, items: Iterable[str]) -> str:
    body = ",\n  ".join(items)
    return body and f"{head} (\n  {body})"


def _properties(keyword: str, pairs: Mapping[str, str]) -> str:
    return _block(keyword, (f"{_string(key)} = {_string(pairs[key])}" for key in sorted(pairs)))


def _columns(keyword: str, names: Iterable[str]) -> str:
    listed = ", ".join(map(_name, names))
    return listed and f"{keyword} ({listed})"


def _comment(text: str | None) -> str:
    return "" if text is None else f" COMMENT {_string(text)}"


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else quoted(name)


def _string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
