"""The options of one read, write or call."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from rayrdd_dataframe import settings
from rayrdd_dataframe.errors import IllegalArgumentException, unsupported


class Options:
    """Values as text, under names whose case does not matter."""

    def __init__(self, values: Mapping[str, object] | None = None) -> None:
        self._values: dict[str, str] = {}
        self.update(values or {})

    def __repr__(self) -> str:
        return f"Options({self._values})"

    def update(self, values: Mapping[str, object]) -> None:
        """Set these options. None leaves an option as it is."""
        for name, value in values.items():
            if value is not None:
                self._values[name.lower()] = (
                    str(value).lower() if isinstance(value, bool) else str(value)
                )

    def with_default(self, name: str, value: str | None) -> Self:
        """A copy in which `name` has this value, unless it is set."""
        combined = copy.deepcopy(self)
        if self.get(name) is None:
            combined.update({name: value})
        return combined

    def get(self, *names: str) -> str | None:
        """The value under the first of these synonyms that is set."""
        return next((self._values[n.lower()] for n in names if n.lower() in self._values), None)

    def text(self, name: str, default: str) -> str:
        return self._values.get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in ("true", "false"):
            raise IllegalArgumentException(f"The option {name} is true or false, not {value!r}.")
        return value == "true"

    def character(self, name: str) -> str | None:
        """One character, or an empty string where the option turns a feature off."""
        value = self.get(name)
        if value and len(value) > 1:
            raise IllegalArgumentException(
                f"The option {name} is one character, not {value!r}.",
                "OPTION_VALUE_EXCEEDS_ONE_CHARACTER",
            )
        return "" if value == "\0" else value

    def refuse(self, *names: str) -> None:
        """Raise if one of these options, which would change the answer, is set."""
        for name in names:
            if self.get(name) is not None:
                raise unsupported(f"the option {name}")


@dataclass(frozen=True)
class Style:
    """How values that hold no others are spelled."""

    zone: str
    #: Whether to depart from Spark where it would garble or cut a value: `3,75` is then no
    #: decimal, `00501` is inferred as text, and microseconds and spaces are written.
    careful: bool = False
    date_pattern: str | None = None
    timestamp_pattern: str | None = None
    ntz_pattern: str | None = None
    #: Whether text that does not fit its pattern is then tried as a cast would.
    falls_back: bool = False
    not_a_number: str = "NaN"
    infinity: str = "Inf"
    negative_infinity: str = "-Inf"
    #: Whether the patterns follow `spark.sql.legacy.timeParserPolicy=LEGACY`.
    legacy: bool = False

    @classmethod
    def of(cls, options: Options, zone: str, careful: bool = False) -> Self:
        if (locale := options.text("locale", "en")).lower() not in ("en", "en-us"):
            raise unsupported(f"the locale {locale}")
        return cls(
            options.text("timeZone", zone),
            careful,
            options.get("dateFormat"),
            options.get("timestampFormat"),
            options.get("timestampNTZFormat"),
            options.flag("enableDateTimeParsingFallback"),
            options.text("nanValue", cls.not_a_number),
            options.text("positiveInf", cls.infinity),
            options.text("negativeInf", cls.negative_infinity),
            settings.current().legacy_times,
        )
