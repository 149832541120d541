"""Writing a time under the legacy rules, in Python and in English. Weeks start on Sunday."""

from rayrdd_dataframe.functions import legacy_calendar as calendar
from rayrdd_dataframe.functions import zone_ids, zone_names
from rayrdd_dataframe.functions.civil_time import DAY, HOUR, MINUTE, MONTHS, SECOND, WEEKDAYS
from rayrdd_dataframe.functions.time_formatter import format_offset
from rayrdd_dataframe.functions.time_patterns import OFFSETS, Token

_YEAR_1900 = calendar.day_number(1900, 1, 1) * DAY


def format_time(instant: int, pattern: str, zone: str, in_file: bool) -> str:
    """An instant, in microseconds since 1970, as the clocks of `zone` show it."""
    known = zone_ids.resolve(zone)
    clock = known.clock(instant)
    days, micros = divmod(clock, DAY)
    days = calendar.from_gregorian(days)
    numbers = _date_numbers(days) | _time_numbers(micros)
    if in_file:  # There, the letters S together stand for a fraction, and not for milliseconds.
        numbers["S"] = micros % SECOND * 10 ** pattern.count("S") // SECOND

    def written(token: Token) -> str:
        letter, count = token.text[0], len(token.text)
        length = None if count >= 4 else 3
        if letter in "zZX" and instant < _YEAR_1900 and known.offset is None:
            raise calendar.refusal("writing the zone of a time before 1900")
        if letter == "Y" and numbers["Y"] < 1:
            raise calendar.refusal("writing a week's year before the year 1")
        match letter:
            case "y" | "Y" if count == 2:
                return f"{numbers[letter] % 100:02}"
            case "y" | "Y" if in_file:
                return str(numbers[letter]).zfill(max(count, 4))
            case "M" | "L" if count > 2:
                return MONTHS[numbers[letter] - 1][:length]
            case "E":
                return WEEKDAYS[calendar.weekday(days)][:length]
            case "G":
                return "AD" if calendar.date_of(days)[0] > 0 else "BC"
            case "a":
                return "AM" if micros < 12 * HOUR else "PM"
            case "z":
                if not (name := zone_names.name_at(known, instant, count >= 4))[-1].isalpha():
                    raise calendar.refusal("writing the name of a fixed offset")
                return "UTC" if name == "Z" else name
            case "Z" | "X":
                letters = token.text if letter == "X" else "XXX" if in_file and count == 2 else "Z"
                style = OFFSETS[letters]._replace(most=OFFSETS[letters].least)
                return format_offset((clock - instant) // SECOND, style)
        return str(numbers[letter]).zfill(count)

    return "".join([one.text if one.is_plain else written(one) for one in calendar.tokens(pattern)])


def _date_numbers(days: int) -> dict[str, int]:
    year, month, day = calendar.date_of(days)
    saturday = days + (5 - calendar.weekday(days)) % 7
    week_year = calendar.date_of(saturday)[0]
    first = calendar.day_number(year, month, 1)
    return {
        "y": year if year > 0 else 1 - year,
        "Y": week_year,
        **dict.fromkeys("ML", month),
        "d": day,
        "D": days - calendar.day_number(year, 1, 1) + 1,
        "w": (saturday - calendar.day_number(week_year, 1, 1)) // 7 + 1,
        "W": (saturday - first) // 7 + 1,
        "F": (days - first) // 7 + 1,
        "u": calendar.weekday(days) + 1,
    }


def _time_numbers(micros: int) -> dict[str, int]:
    hour = micros // HOUR
    return {
        "H": hour,
        "k": hour or 24,
        "K": hour % 12,
        "h": hour % 12 or 12,
        "m": micros // MINUTE % 60,
        "s": micros // SECOND % 60,
        "S": micros // 1000 % 1000,
    }
