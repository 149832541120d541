"""SET and RESET."""

from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql.conf import TIME_ZONE, local_zone
from rayrdd.sql.warehouse.dispatch import answer, carry_out
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import session_name
from rayrdd.sql.warehouse.variables import evaluated
from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.expressions import Literal
from rayrdd_storage.access import redacted

_MICROSECONDS_PER_MINUTE = 60_000_000


@carry_out.register
def _set(command: commands.Set, lookup: Lookup) -> Relation:
    conf, key = lookup.session.conf, command.key
    if command.is_verbose:
        rows = [(name, redacted(name, str(conf.get(name))), "", "") for name in conf._known()]
        return answer(lookup, "key, value, meaning, `Since version`", rows)
    if key is None:
        return answer(
            lookup, "key, value", [(k, redacted(k, v)) for k, v in sorted(conf.getAll.items())]
        )
    if command.value is not None:
        if session_name(key.split(".")) in lookup.names.variables:
            raise AnalysisException(
                f"`{key}` is a variable. Use SET VARIABLE.",
                "UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET",
            )
        conf._set_checked(key, command.value)
    value = conf._find(key)
    return answer(
        lookup, "key, value", [(key, "<undefined>" if value is None else redacted(key, value))]
    )


@carry_out.register
def _set_time_zone(command: commands.SetTimeZone, lookup: Lookup) -> Relation:
    match evaluated([command.zone], None, lookup)[0] if command.zone else None:
        case None:
            zone = local_zone()
        case Literal(str(name), _):
            zone = name
        case Literal(int(span), T.DayTimeIntervalType()) if not span % _MICROSECONDS_PER_MINUTE:
            hours, minutes = divmod(abs(span) // _MICROSECONDS_PER_MINUTE, 60)
            zone = f"{'-' if span < 0 else '+'}{hours:02}:{minutes:02}"
        case _:
            raise IllegalArgumentException(
                "A time zone is a name, or an interval of whole minutes.",
                "INVALID_CONF_VALUE.TIME_ZONE",
            )
    return _set(commands.Set(TIME_ZONE, zone), lookup)


@carry_out.register
def _reset(command: commands.Reset, lookup: Lookup) -> None:
    lookup.session.conf._reset(command.key)
