"""Finding one text in another, and measuring how alike two are."""

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import SparkRuntimeException
from rayrdd_dataframe.expressions import ArrowFunction, Expr, call
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.jaro_winkler import similarities
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import function, scalar
from rayrdd_dataframe.functions.text_arguments import (
    BINARY,
    BOOLEAN,
    INT,
    ONE,
    TEXT,
    texts,
    texts_or_bytes,
)


def _register_search(name: str, duckdb: str, spelled: str = "hex(%s)") -> None:
    @function(name)
    def search(value: Expr, part: Expr) -> Expr:
        value, part = texts_or_bytes(value, part)
        # DuckDB searches only text, so bytes are spelled out.
        form = spelled if value.type == BINARY else "%s"
        return call(name, f"{duckdb}({form % '{0}'}, {form % '{1}'})", BOOLEAN, value, part)


# Without the spaces, a match could begin in the middle of a byte.
_register_search("contains", "contains", r"regexp_replace(hex(%s), '..', ' \0', 'g')")
_register_search("startswith", "prefix")
_register_search("endswith", "suffix")


def _find_occurrence(text: str, part: str, start: int, occurrence: int) -> int:
    """Occurrences may overlap. A negative `start` counts from the end, and searches backwards."""
    if occurrence < 1:
        raise SparkRuntimeException(
            f"Occurrences count from 1, not {occurrence}.", "INVALID_PARAMETER_VALUE.OCCURRENCE"
        )
    if not part:
        return 1
    if not 0 < abs(start) <= len(text):
        return 0
    found = start - 2 if start > 0 else len(text) + start + 1
    for _ in range(occurrence):
        found = (
            text.find(part, found + 1) if start > 0 else text.rfind(part, 0, found + len(part) - 1)
        )
        if found < 0:
            break
    return found + 1


def _instr_name(*given: str) -> str:
    return f"instr({', '.join([*given, '1'] if len(given) == 3 else given)})"


@function("instr", display=_instr_name)
def _instr(value: Expr, search: Expr, start: Expr = ONE, occurrence: Expr = ONE) -> Expr:
    if start == occurrence == ONE:
        return call("instr", "instr({0}, {1})::INTEGER", INT, *texts(value, search))
    arguments = *texts(value, search), ensure(start, INT), ensure(occurrence, INT)
    return per_row(_find_occurrence, INT, *arguments, raises=True)


@function("locate", display=with_defaults("locate", None, None, 1))
@function("position", display=with_defaults("position", None, None, 1))
def _locate(search: Expr, value: Expr, start: Expr = ONE) -> Expr:
    if start == ONE:
        return _instr(value, search)
    search, value = texts(search, value)
    template = (
        "CASE WHEN {2} IS NULL THEN 0 WHEN {0} IS NULL OR {1} IS NULL THEN NULL"
        " WHEN {2} < 1 THEN 0 WHEN {0} = '' THEN 1"
        " ELSE coalesce(nullif(instr(substring({1}, {2}), {0}), 0) + {2} - 1, 0)::INTEGER END"
    )
    nullable = search.nullable or value.nullable
    start = ensure(start, INT)
    return call("locate", template, INT, search, value, start, nullable=nullable, strict=False)


@function("levenshtein")
def _levenshtein(left: Expr, right: Expr, threshold: Expr | None = None) -> Expr:
    distance = call("levenshtein", "levenshtein({0}, {1})::INTEGER", INT, *texts(left, right))
    if threshold is None:
        return distance
    template = "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN -1 END"
    return call("within", template, INT, distance, ensure(threshold, INT))


scalar(
    "find_in_set",
    [TEXT, TEXT],
    INT,
    "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL"
    " THEN coalesce(list_position(string_split({1}, ','), {0}), 0) END",
)


_DOUBLE = T.DoubleType()
_SIMILARITY = ArrowFunction("spark_jaro_winkler", similarities, (TEXT, TEXT), _DOUBLE, loops=True)


@function("jaro_winkler_similarity")
def _jaro_winkler_similarity(left: Expr, right: Expr) -> Expr:
    template = f"{_SIMILARITY.name}({{0}}, {{1}})"
    return call("similarity", template, _DOUBLE, *texts(left, right), needs=[_SIMILARITY])
