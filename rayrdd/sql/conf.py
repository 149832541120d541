"""A session's settings."""

import os
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any

from rayrdd.engine.settings import boolean, byte_count, positive, setting
from rayrdd.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkException,
    SparkNoSuchElementException,
)
from rayrdd.version import SPARK_VERSION, __version__
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.marks import Checked
from rayrdd_dataframe.settings import Settings
from rayrdd_storage import access

if TYPE_CHECKING:
    from rayrdd_dataframe.planner.exchanges import Sizing

_REQUIRED: Any = object()
TIME_ZONE = "spark.sql.session.timeZone"
_ANSI = "spark.sql.ansi.enabled"
_REPEATED_KEYS = "spark.sql.mapKeyDedupPolicy"
_BROADCAST = "spark.sql.autoBroadcastJoinThreshold"
_PARTITION_BYTES = "spark.sql.adaptive.advisoryPartitionSizeInBytes"
_TIME_PARSER = "spark.sql.legacy.timeParserPolicy"
_ASSIGNMENT = "spark.sql.storeAssignmentPolicy"
_OVERWRITE = "spark.sql.sources.partitionOverwriteMode"
_EAGER = "spark.sql.repl.eagerEval."
_PLOT_ROWS = "spark.sql.pyspark.plotting.max_rows"
WAREHOUSE = "spark.sql.warehouse.dir"
HIDDEN_NAMES = "^[._]"
_REFERENCE = re.compile(r"\$\{(?:(env|spark|sparkconf|hiveconf|hivevar):)?([^\s{}]+)\}")
_DEFAULTS = {
    "spark.sql.shuffle.partitions": "200",
    _ANSI: "true",
    _REPEATED_KEYS: "EXCEPTION",
    _BROADCAST: "10485760b",
    _PARTITION_BYTES: "67108864b",
    _TIME_PARSER: "CORRECTED",
    _ASSIGNMENT: "ANSI",
    _OVERWRITE: "STATIC",
    f"{_EAGER}enabled": "false",
    f"{_EAGER}maxNumRows": "20",
    f"{_EAGER}truncate": "20",
    _PLOT_ROWS: "1000",
    "spark.sql.sources.default": "parquet",
    "spark.sql.parquet.compression.codec": "snappy",
    "spark.sql.parquet.mergeSchema": "false",
    "spark.sql.variable.substitute": "true",
}
_CHOICES = {
    _REPEATED_KEYS: ("EXCEPTION", "LAST_WIN"),
    _TIME_PARSER: ("CORRECTED", "EXCEPTION", "LEGACY"),
    _ASSIGNMENT: ("ANSI", "LEGACY", "STRICT"),
    _OVERWRITE: ("STATIC", "DYNAMIC"),
}
#: Settings that are fixed when the first session is made.
STATIC = {WAREHOUSE: "spark-warehouse", "spark.sql.catalogImplementation": "in-memory"}
# Settings that would change answers, each with the one value that rayrdd implements.
_FIXED = {
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
    "spark.sql.caseSensitive": "false",
    "spark.sql.decimalOperations.allowPrecisionLoss": "true",
    "spark.sql.files.ignoredPathSegmentRegex": HIDDEN_NAMES,
    "spark.sql.groupByAliases": "true",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.retainGroupColumns": "true",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.charAsVarchar": "false",
    "spark.sql.columnNameOfCorruptRecord": "_corrupt_record",
    "spark.sql.defaultCatalog": "spark_catalog",
    "spark.sql.globalTempDatabase": "global_temp",
    "spark.sql.jsonGenerator.ignoreNullFields": "true",
    "spark.sql.preserveCharVarcharTypeInfo": "false",
    "spark.sql.readSideCharPadding": "true",
}


def try_setting(key: str, value: object) -> None:
    """Raise what a query would raise under this setting."""
    RuntimeConfig([(key, as_text(value))]).compiler_settings()


SettingName = Annotated[str, Checked(try_setting, others=("value",))]


class RuntimeConfig:
    """`spark.conf`: the context's settings, and those that the session has set since."""

    def __init__(self, initial: Iterable[tuple[str, str]]) -> None:
        self._initial = dict(initial)
        self._values = dict(self._initial)
        self._compiler_settings: Settings | None = None

    def set(self, key: SettingName, value: object) -> None:
        """Set an option for this session."""
        if value is None:
            raise IllegalArgumentException(f"{key} cannot be None. Use unset.")
        self._refuse_static(key)
        self._values[key] = as_text(value)
        access.configure(key, self._values[key])
        self._compiler_settings = None

    def get(self, key: str, default: str | None = _REQUIRED) -> str | None:
        """The value of `key`. It is an error for it to be unset, unless there is a `default`."""
        if default is not _REQUIRED and key not in STATIC:
            return self._values.get(key, default)
        if (value := self._find(key)) is None:
            raise SparkNoSuchElementException(f"{key} is not set.", "SQL_CONF_NOT_FOUND")
        return value

    def unset(self, key: str) -> None:
        """Give an option its default again."""
        self._refuse_static(key)
        self._values.pop(key, None)
        access.configure(key, None)
        self._compiler_settings = None

    def isModifiable(self, key: str) -> bool:
        """Whether setting it in a running session has an effect."""
        return key.startswith(("spark.sql.", "spark.rayrdd.sql.")) and key not in STATIC

    @property
    def getAll(self) -> dict[str, str]:
        """The options that are set."""
        return dict(self._values)

    def compiler_settings(self) -> Settings:
        """Checked here and not in `set`, so that a program of RDDs may set what it likes."""
        if self._compiler_settings is None:
            values = _DEFAULTS | self._values
            for key, value in self._values.items():
                is_legacy = key.startswith("spark.sql.legacy.") and key not in _CHOICES
                if value.lower() != _FIXED.get(key, "false" if is_legacy else value).lower():
                    raise unsupported(f"{key}={value}")
            chosen = {key: setting(values, key, _one_of(one), "") for key, one in _CHOICES.items()}
            self._compiler_settings = Settings(
                time_zone=setting(values, TIME_ZONE, portable_zone, local_zone()),
                time_zone_name=str(self.get(TIME_ZONE)),
                time_parser=chosen[_TIME_PARSER],
                ansi=self.flag(_ANSI, True),
                last_key_wins=chosen[_REPEATED_KEYS] == "LAST_WIN",
                version=f"{SPARK_VERSION} rayrdd-{__version__}",
            )
        return self._compiler_settings

    def sizing(self) -> "Sizing":
        from rayrdd_dataframe.planner.exchanges import Sizing

        values = _DEFAULTS | self._values
        return Sizing(
            forced=setting(values, "spark.rayrdd.sql.forcePartitions", positive, None),
            shuffle_partitions=setting(values, "spark.sql.shuffle.partitions", positive, 0),
            broadcast_bytes=-1
            if values[_BROADCAST].startswith("-")
            else setting(values, _BROADCAST, byte_count, 0),
            recursion_levels=setting(
                values, "spark.sql.cteRecursionLevelLimit", int, Sizing.recursion_levels
            ),
            recursion_rows=setting(
                values, "spark.sql.cteRecursionRowLimit", int, Sizing.recursion_rows
            ),
            partition_bytes=max(setting(values, _PARTITION_BYTES, byte_count, 0), 1),
        )

    def flag(self, key: str, default: bool) -> bool:
        return setting(self._values, key, boolean, default)

    def _eager_shape(self) -> tuple[int, int] | None:
        """The rows, and the width of a cell, with which a DataFrame shows itself, if it does."""
        if not self.flag(f"{_EAGER}enabled", False):
            return None
        values = _DEFAULTS | self._values
        rows = setting(values, f"{_EAGER}maxNumRows", int, 0)
        return rows, setting(values, f"{_EAGER}truncate", int, 0)

    def _plot_rows(self) -> int:
        return setting(_DEFAULTS | self._values, _PLOT_ROWS, positive, 0)

    def _find(self, key: str) -> str | None:
        if key == TIME_ZONE and key not in self._values:
            return local_zone()
        value = (_DEFAULTS | _FIXED | STATIC | self._values).get(key)
        if key == WAREHOUSE and value and ":/" not in value:
            return f"file:{os.path.abspath(value)}"
        return value

    def _known(self) -> list[str]:
        return sorted([*_DEFAULTS, *_FIXED, *STATIC, TIME_ZONE])

    def _set_checked(self, key: str, value: str) -> None:
        """For SET: a value that no statement could run under would leave no way to RESET it."""
        before = dict(self._values)
        self.set(key, value)
        try:
            self.compiler_settings()
            self.sizing()
        except PySparkException as error:
            self._values, self._compiler_settings = before, None
            if not isinstance(error, IllegalArgumentException):
                raise
            kind = "TIME_ZONE" if key == TIME_ZONE else "TYPE_MISMATCH"
            kind = "OUT_OF_RANGE_OF_OPTIONS" if key in _CHOICES else kind
            raise IllegalArgumentException(error.args[0], f"INVALID_CONF_VALUE.{kind}") from None

    def _reset(self, key: str | None) -> None:
        """Back to what the session started with."""
        for one in [key] if key else {*self._values, *self._initial} - STATIC.keys():
            self.unset(one)
            if one in self._initial:
                self.set(one, self._initial[one])

    def _substituted(self, text: str) -> str:
        """With each `${key}` that is set written out. Spark blanks the others; here they stay."""

        def value(reference: re.Match[str]) -> str:
            source, key = reference.groups()
            if source == "env":
                return os.environ.get(key, reference[0])
            found = map(self._find, (key, f"hivevar:{key}", f"hiveconf:{key}"))
            return next((one for one in found if one is not None), reference[0])

        is_wanted = "${" in text and self.flag("spark.sql.variable.substitute", True)
        return _REFERENCE.sub(value, text) if is_wanted else text

    def _refuse_static(self, key: str) -> None:
        if key in STATIC:
            raise AnalysisException(
                f"{key} is fixed once a session exists. Give it to the builder.",
                "CANNOT_MODIFY_STATIC_CONFIG",
            )


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _one_of(choices: tuple[str, ...]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.strip().upper() not in choices:
            raise ValueError(f"use {' or '.join(choices)}")
        return text.strip().upper()

    return parse


def portable_zone(name: str) -> str:
    from rayrdd_dataframe.functions import zone_ids  # It loads the whole registry of functions.

    if zone := zone_ids.find(name):
        return zone.portable
    raise ValueError("use a zone such as Europe/Oslo, or an offset such as +01:00")


def local_zone() -> str:
    named = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")
    name = named.rpartition("zoneinfo/")[2]
    return "UTC" if name.startswith("/") else setting({"TZ": name}, "TZ", portable_zone, "UTC")
