"""This process's DuckDB, and running a statement on it."""

import contextlib
import errno
import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb
import pyarrow as pa

from rayrdd_dataframe import errors
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_schema, duckdb_type
from rayrdd_dataframe.expressions import ArrowFunction, Expr, functions_in
from rayrdd_dataframe.kernel.rendering import quote, render

if TYPE_CHECKING:
    from rayrdd_dataframe.kernel.statements import Rendered, Statement

_BATCH_ROWS = 122_880
_LEAST_ARRAY_BITS, _MOST_ARRAY_BITS = 12, 23
_SHARE_FOR_ARRAYS = 4
_READERS_PER_THREAD = 4
_CONDITION = re.compile(r"\[([A-Z][A-Z_0-9.]+)\] ([^\n]*)")
_UNSUPPORTED = re.compile(r"rayrdd does not support (.*?)\.(?: ([A-Z].*))?")
_OVERFLOW = re.compile(r"Overflow [io]n|out of range|Could not (cast|convert) .*(DECIMAL|HUGEINT)")
# By the start of the condition and its message. The first that matches holds.
_CLASS_OF_CONDITION = {
    "(BINARY_)?ARITHMETIC_OVERFLOW|[A-Z_]+_BY_ZERO": errors.ArithmeticException,
    "CAST_OVERFLOW|DATETIME_OVERFLOW|NUMERIC_|INTERVAL_": errors.ArithmeticException,
    r"CAST_INVALID_INPUT .* cast to (DATE|TIMESTAMP\w*)\. Use": errors.DateTimeException,
    r"CAST_INVALID_INPUT .* cast to BOOLEAN\. Use": errors.SparkRuntimeException,
    "CAST_INVALID_INPUT": errors.NumberFormatException,
    "INVALID_ARRAY_INDEX": errors.ArrayIndexOutOfBoundsException,
    "CANNOT_PARSE_TIMESTAMP|DATETIME_": errors.DateTimeException,
    "INVALID_TIMEZONE|INVALID_FRACTION_OF_SECOND": errors.DateTimeException,
    "INCONSISTENT_BEHAVIOR_CROSS_VERSION": errors.SparkUpgradeException,
    "ILLEGAL_|INVALID_INTERVAL_|INVALID_SEQUENCE": errors.IllegalArgumentException,
    "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE": errors.IllegalArgumentException,
    "NOT_IMPLEMENTED": errors.PySparkNotImplementedError,
}
_applied: dict[str, object] = {}
_registered: set[str] = set()
_running = 0


class Resources(NamedTuple):
    threads: int
    memory: int
    folder: str

    @property
    def spill_folder(self) -> str:
        return f"{self.folder}/kernel-{os.getpid()}"

    def spilled(self) -> int:
        """The bytes that are on disk now. DuckDB keeps no count of those that were."""
        with contextlib.suppress(FileNotFoundError), os.scandir(self.spill_folder) as files:
            return sum(file.stat().st_size for file in files)
        return 0


class QueryError(Exception):
    """The statement's own failure, as Spark's exception, and not one of its inputs'."""

    def __init__(self, error: errors.PySparkException) -> None:
        self.error = error


@functools.cache
def _database() -> Any:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "threads": 1,
        }
    )
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL max_expression_depth = 100000")
    return database


def cursor() -> Any:
    """A connection of the caller's own to this process's DuckDB."""
    return _database().cursor()


def execute(
    statement: "Statement", sql: str, inputs: Sequence[Iterable[Any]], resources: Resources
) -> Iterator[Any]:
    """The statement's result, as physical record batches. A batch always has a column."""
    global _running
    if not _running:  # Settings are the process's, so one statement that feeds another keeps them.
        _configure(resources)
    _choose_passes(merge=not statement.has_negative_zero)
    _allow_arrays(*statement.grouping, resources)
    for function in statement.functions:
        register(function)
    _reach_remote_files(sql)
    # Reading ahead pays for a remote file. For a local one, handing it over costs a tenth more.
    if not _running:
        _apply("async_threads", _READERS_PER_THREAD * resources.threads if "://" in sql else 0)
    raised: list[BaseException] = []
    schema = schema_of(statement.outputs)
    with contextlib.closing(cursor()) as connection:
        for number, (kinds, batches) in enumerate(zip(statement.inputs, inputs)):
            own = schema_of(kinds)
            reader = pa.RecordBatchReader.from_batches(own, _watched(batches, own, raised))
            # As a bare stream, so that pyarrow, whose rules differ, is given no filter to apply.
            connection.register(f"input{number}", reader.__arrow_c_stream__())
        _running += 1
        try:
            for batch in connection.sql(sql).to_arrow_reader(_BATCH_ROWS):
                yield conformed(batch, schema)
        except (duckdb.Error, OSError) as error:
            if not raised:
                raise _translated(error) from None
        finally:
            _running -= 1
    if raised:
        raise raised[0]


def run_here(rendered: "Rendered") -> list[Any]:
    """The batches of a statement that has no inputs, computed outside any task."""
    statement = rendered.statement
    table = _table(rendered.sql(0, 1), statement.functions, not statement.has_negative_zero)
    return [conformed(batch, schema_of(statement.outputs)) for batch in table.to_batches()]


def evaluate(constant: Expr) -> Any:
    """The value of an expression that reads no column.

    A date or a time beyond Python's years comes as its count of days or microseconds.
    """
    value = _table(f"SELECT {render(constant)}", functions_in([constant]))[0][0]
    try:
        return value.as_py()
    except OverflowError:
        return value.value


def _table(sql: str, functions: Iterable[ArrowFunction], merge: bool = True) -> Any:
    for function in functions:
        register(function)
    _reach_remote_files(sql)
    _choose_passes(merge=merge)
    with contextlib.closing(cursor()) as connection:
        try:
            return connection.sql(sql).to_arrow_table()
        except duckdb.Error as error:
            failure = _translated(error)
            raise (failure.error if isinstance(failure, QueryError) else failure) from None


def schema_of(kinds: Sequence[T.DataType]) -> Any:
    """The physical schema, with a column of nulls if there is no other: rows need one to count."""
    return arrow_schema(kinds or [T.NullType()])


def conformed(batch: Any, schema: Any) -> Any:
    """The batch under exactly this schema's names and Arrow types."""
    columns = batch.columns or [pa.nulls(batch.num_rows, schema.types[0])]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _watched(batches: Iterable[Any], schema: Any, raised: list[BaseException]) -> Iterator[Any]:
    """The kernel keeps only the text of an input's exception, so the exception is noted here."""
    try:
        for batch in batches:
            yield conformed(batch, schema)
    except GeneratorExit:
        raise
    except BaseException as error:
        raised.append(error)
        raise OSError("An input failed.") from None


def _configure(resources: Resources) -> None:
    if _applied.setdefault("folder", resources.folder) != resources.folder:
        # The folder cannot be changed once it has been used.
        _database.cache_clear()
        _registered.clear()
        _applied.clear()
        _applied["folder"] = resources.folder
    _apply("threads", resources.threads)
    _apply("memory_limit", quote(f"{resources.memory}B"))
    _apply("temp_directory", quote(resources.spill_folder))


def _choose_passes(merge: bool) -> None:
    """Only planning reads this, so a statement that is running already is not disturbed."""
    # We order joins and split groupings ourselves. DuckDB takes an Arrow stream for one row, and
    # splits a whole file by key where a statement reads only a share of it.
    unwanted = ["join_order", "build_side_probe_side", "partitioned_execution"]
    unwanted += ["compressed_materialization"]  # On Parquet, packing keys costs more than it saves.
    if not merge:  # See `zeros`.
        unwanted += ["common_subexpressions", "common_aggregate", "common_subplan"]
    _apply("disabled_optimizers", quote(",".join(unwanted)))


def _allow_arrays(slots: int, slot_bytes: int, resources: Resources) -> None:
    """Keys of a narrow range are grouped in an array, with no hashing. That cannot spill."""
    affordable = resources.memory // _SHARE_FOR_ARRAYS // resources.threads // slot_bytes
    bits = min(slots, affordable).bit_length() - 1
    _apply("perfect_ht_threshold", min(max(bits, _LEAST_ARRAY_BITS), _MOST_ARRAY_BITS))


def _apply(name: str, value: object) -> None:
    if _applied.get(name) != value:
        with contextlib.closing(cursor()) as connection:
            connection.execute(f"SET GLOBAL {name} = {value}")
        _applied[name] = value


def register(function: ArrowFunction) -> None:
    """Let SQL in this process call `function`."""
    if function.name not in _registered:
        parameters = [duckdb.sqltype(duckdb_type(kind)) for kind in function.parameters]
        result = duckdb.sqltype(duckdb_type(function.result))
        options = {"type": "arrow", "null_handling": "special"}
        _database().create_function(function.name, function.function, parameters, result, **options)
        _registered.add(function.name)


def _reach_remote_files(sql: str) -> None:
    # Only when a URL turns up, since fsspec is slow to import.
    if "://" not in _registered and "://" in sql:
        from rayrdd_storage.systems.kernel import KernelFileSystem

        _database().register_filesystem(KernelFileSystem())
        _registered.add("://")


def _overflow_condition(message: str) -> str:
    if re.search("Overflow in .*DECIMAL", message) and "SUM" not in message:
        return "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
    if re.search(r"(addition|subtraction|multiplication) of INT(8|16)\b", message):
        return "BINARY_ARITHMETIC_OVERFLOW"
    return "ARITHMETIC_OVERFLOW"


def _translated(error: Exception) -> BaseException:
    text = str(error)
    if "No space left on device" in text:
        return OSError(errno.ENOSPC, text)
    if "Out of Memory Error" in text:
        return MemoryError(text)
    first_line = text.partition("\n")[0]
    if found := _CONDITION.search(first_line):
        condition, message = found.groups()
        if absent := _UNSUPPORTED.fullmatch(message):
            return QueryError(errors.unsupported(*absent.groups("")))
    elif _OVERFLOW.search(first_line):
        condition = _overflow_condition(first_line)
        message = first_line.partition("Error: ")[2] or first_line
    else:
        return QueryError(errors.QueryExecutionException(first_line))
    whole = f"{condition} {message}"
    kinds = (kind for start, kind in _CLASS_OF_CONDITION.items() if re.match(start, whole))
    return QueryError(next(kinds, errors.SparkRuntimeException)(message, condition))
