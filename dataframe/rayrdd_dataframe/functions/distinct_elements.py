"""SQL that tells the elements of lists apart as Spark does, for sets and for the keys of maps.

DuckDB's own set functions drop nulls and lose the order, and Spark keeps both. So short lists are
searched by `list_position`, which finds a null as it does any other value, and long ones are
sorted. A list is given as a name or a placeholder, since it is read many times.
"""

from rayrdd_dataframe import types as T
from rayrdd_dataframe.functions.shapes import parts_of
from rayrdd_dataframe.functions.structs import field_sql, struct_sql

_LONGEST_SEARCHED = 100


def distinct_sql(items: str) -> str:
    """The first occurrence of each element."""
    searched = f"list_filter({items}, lambda item, place: list_position({items}, item) = place)"
    return (
        f"CASE WHEN len({items}) > {_LONGEST_SEARCHED} "
        f"THEN list_select({items}, {_first_places(items)}) ELSE {searched} END"
    )


def among_sql(items: str, others: str, *, present: bool) -> str:
    """The elements of `items` that `others` has, or lacks. Repeats may or may not be left out."""
    test = "IS NOT NULL" if present else "IS NULL"
    searched = f"list_filter({items}, lambda item: list_position({others}, item) {test})"
    by_sorting = _absent(items, others)
    if present:
        by_sorting = f"invoke(lambda absent: {_absent(items, 'absent')}, {by_sorting})"
    return (
        f"CASE WHEN least(len({items}), len({others})) > {_LONGEST_SEARCHED} "
        f"THEN {by_sorting} ELSE {searched} END"
    )


def overlap_sql(items: str, others: str) -> str:
    """Whether they have an element in common that is not null."""
    searched = f"len(list_filter({items}, lambda item: list_contains({others}, item))) > 0"
    return (
        f"CASE WHEN least(len({items}), len({others})) > {_LONGEST_SEARCHED} "
        f"THEN list_has_any({items}, {others}) ELSE {searched} END"
    )


def positive_zeros_sql(sql: str, kind: T.DataType, depth: int = 0) -> str:
    """The value with 0.0 for each -0.0 in it, which is how Spark keeps members and keys."""
    if not _holds_float(kind):
        return sql
    name = f"signed{depth}"
    if isinstance(kind, T.ArrayType):
        element = positive_zeros_sql(name, kind.elementType, depth + 1)
        return f"list_transform({sql}, lambda {name}: {element})"
    if isinstance(kind, T.StructType):
        fields = struct_sql(
            positive_zeros_sql(field_sql(name, at), field.dataType, depth + 1)
            for at, field in enumerate(kind)
        )
        return f"invoke(lambda {name}: CASE WHEN {name} IS NOT NULL THEN {fields} END, {sql})"
    return f"({sql} + 0::FLOAT)"


def _holds_float(kind: T.DataType) -> bool:
    return isinstance(kind, T.FloatType | T.DoubleType) or any(map(_holds_float, parts_of(kind)))


def _first_places(items: str) -> str:
    """Where each value first occurs. The sort is stable, so that place leads its run of equals."""
    previous = f"list_extract({items}, list_extract(ranked, place - 1))"
    leads = f"place = 1 OR list_extract({items}, origin) IS DISTINCT FROM {previous}"
    places = f"list_sort(list_filter(ranked, lambda origin, place: {leads}))"
    return f"invoke(lambda ranked: {places}, list_grade_up({items}))"


def _absent(items: str, others: str) -> str:
    """The elements that are new when `items` is read after `others`."""
    places = f"list_filter({_first_places('joined')}, lambda origin: origin > len({others}))"
    return f"invoke(lambda joined: list_select(joined, {places}), list_concat({others}, {items}))"
