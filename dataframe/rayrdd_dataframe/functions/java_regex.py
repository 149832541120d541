"""Java's regular expressions, rewritten for RE2 and for Python's `re`.

Flags and named classes mean something else in each of the three, so none is passed on: every class
is spelled out as ranges of code points.
"""

import re
import sys
from dataclasses import dataclass
from functools import lru_cache

from rayrdd_dataframe.errors import SparkRuntimeException, unsupported
from rayrdd_dataframe.functions import character_sets as sets
from rayrdd_dataframe.functions.character_sets import CharacterSet

_RE2_SIZE_LIMIT = 1000
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_LINE_END = r"(?:\r\n|(?<!\r)\n|[\r\x85\u2028\u2029])"
_LINE_START = r"(?:\A|(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n))(?!\Z)"
_ENDS_IN_LINE_END = r"[\n\r\x{85}\x{2028}\x{2029}]\z"
_NOT_ASCII = r"[^\x00-\x7f]"


@dataclass(frozen=True)
class Regex:
    python: re.Pattern[str]
    #: None where RE2 has no equivalent.
    re2: str | None
    #: An RE2 pattern that finds the texts for which `re2` may be wrong, if there are any.
    re2_exceptions: str
    can_match_nothing: bool
    has_anchors: bool


@lru_cache(maxsize=1024)
def translate(pattern: str) -> Regex:
    reader = _Reader(pattern)
    whole = reader.read()
    try:
        python = re.compile(whole.python)
    except re.error as error:
        raise unsupported(f"the regular expression {pattern!r} ({error.msg})") from None
    re2 = whole.re2 if reader.suits_re2 and whole.size <= _RE2_SIZE_LIMIT else None
    exceptions = "|".join(sorted(reader.re2_exceptions))
    return Regex(python, re2, exceptions, whole.can_match_nothing, reader.has_anchors)


@dataclass(frozen=True)
class _Part:
    python: str
    re2: str
    can_match_nothing: bool
    #: Roughly the length of RE2's program, which writes out counted repetitions.
    size: int = 1

    def within(self, before: str, after: str, *, optional: bool = False, times: int = 1) -> "_Part":
        python, re2 = before + self.python + after, before + self.re2 + after
        return _Part(python, re2, optional or self.can_match_nothing, self.size * times)


def _join(separator: str, parts: list[_Part], can_match_nothing: bool) -> _Part:
    python = separator.join(part.python for part in parts)
    re2 = separator.join(part.re2 for part in parts)
    return _Part(python, re2, can_match_nothing, sum(part.size for part in parts))


def _one_of(members: CharacterSet) -> _Part:
    def spell(escape: str) -> str:
        spans = (
            escape % first if first == last else f"{escape % first}-{escape % last}"
            for first, last in members or sets.EVERYTHING
        )
        return f"[{'' if members else '^'}{''.join(spans)}]"

    return _Part(spell(r"\U%08x"), spell(r"\x{%x}"), False, 1 + len(members) // 20)


class _Reader:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._rest = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", _unquote, pattern)
        self._flags: frozenset[str] = frozenset()
        self._groups = 0
        self.suits_re2 = True
        self.has_anchors = False
        self.re2_exceptions: set[str] = set()

    def read(self) -> _Part:
        whole = self._alternatives()
        if self._rest:
            raise self._invalid("a `)` closes nothing")
        return whole

    def _take(self, token: str) -> re.Match[str] | None:
        if found := re.match(token, self._rest, re.DOTALL | re.ASCII):
            self._rest = self._rest[found.end() :]
        return found

    def _invalid(self, reason: str) -> Exception:
        message = f"{self._pattern!r} is not a regular expression: {reason}."
        return SparkRuntimeException(message, "INVALID_PARAMETER_VALUE.PATTERN")

    def _unsupported(self, construct: str) -> Exception:
        return unsupported(f"{construct} in the regular expression {self._pattern!r}")

    def _alternatives(self) -> _Part:
        choices = [self._sequence()]
        while self._take(r"\|"):
            choices.append(self._sequence())
        return _join("|", choices, any(choice.can_match_nothing for choice in choices))

    def _sequence(self) -> _Part:
        parts = []
        while self._rest[:1] not in ("", "|", ")"):
            if flags := self._take(r"\(\?([a-zA-Z]*)-?([a-zA-Z]*)\)"):
                self._set_flags(flags[1], flags[2])
            else:
                parts.append(self._repeated(self._atom()))
        return _join("", parts, all(part.can_match_nothing for part in parts))

    def _set_flags(self, on: str, off: str) -> None:
        self._flags = self._flags.union(on).difference(off)
        # `u` only changes what `i` does.
        if not (self._flags <= set("ims") or self._flags <= set("ums")):
            raise self._unsupported(f"the flags `{''.join(sorted(self._flags))}`")

    def _repeated(self, part: _Part) -> _Part:
        if not (found := self._take(r"([*+?]|\{(\d+)(?:,(\d*))?\})([?+]?)")):
            return part
        least = int(found[2] or found[1] == "+")
        if found[3] and int(found[3]) < least:
            raise self._invalid("a repetition's bounds are in the wrong order")
        # RE2 has no possessive form, and ends a loop over nothing at another point.
        if found[4] == "+" or (part.can_match_nothing and found[1] != "?"):
            self.suits_re2 = False
        times = max(1, least, int(found[3] or 0))
        return part.within("(?:", f"){found[0]}", optional=not least, times=times)

    def _atom(self) -> _Part:
        if self._take(r"\("):
            return self._group()
        if anchor := self._take(r"[$^]|\\[AzZbB]"):
            return self._anchor(anchor[0][-1])
        if reference := self._take(r"\\([1-9])|\\k<(\w+)>"):
            return self._back_reference(reference[1], reference[2])
        if self._take(r"\."):
            return _one_of(sets.complement(() if "s" in self._flags else sets.LINE_ENDS))
        if self._take(r"\\R"):
            return _Reader(r"(?:\r\n|\v)").read()
        if re.match(r"\{\d", self._rest):
            raise self._unsupported("a repetition of nothing, or of a repetition,")
        if self._rest[0] in "*+?{":
            raise self._invalid(f"`{self._rest[0]}` has nothing to repeat")
        return _one_of(self._class_member(ranges=False))

    def _group(self) -> _Part:
        outer_flags, opening, looks_around = self._flags, "(", False
        if special := self._take(r"\?(?:<?[=!]|>)"):
            opening, looks_around, self.suits_re2 = f"({special[0]}", special[0] != "?>", False
        elif flags := self._take(r"\?([a-zA-Z]*)-?([a-zA-Z]*):"):
            opening = "(?:"
            self._set_flags(flags[1], flags[2])
        else:
            self._groups += 1
            if name := self._take(r"\?(<[a-zA-Z][a-zA-Z0-9]*>)"):
                opening = f"(?P{name[1]}"
        inside = self._alternatives()
        if not self._take(r"\)"):
            raise self._invalid("a group is not closed")
        self._flags = outer_flags
        return inside.within(opening, ")", optional=looks_around)

    def _anchor(self, sign: str) -> _Part:
        self.has_anchors = True
        if sign in "^$" and "m" in self._flags:
            self.suits_re2 = False
            return _Part(_LINE_START if sign == "^" else rf"(?={_LINE_END}|\Z)", "", True)
        if sign in "^A":
            return _Part(r"\A", "^", True)
        if sign == "z":
            return _Part(r"\Z", r"\z", True)
        if sign in "$Z":
            self.re2_exceptions.add(_ENDS_IN_LINE_END)
            return _Part(rf"(?={_LINE_END}?\Z)", r"\z", True)
        # Java 17's words are of any script. Python's own `\B` fails on an empty text.
        self.re2_exceptions.add(_NOT_ASCII)
        return _Part(r"\b" if sign == "b" else r"(?!\b)", f"\\{sign}", True)

    def _back_reference(self, number: str | None, name: str | None) -> _Part:
        self.suits_re2 = False
        # A further digit belongs to the number only while there is such a group.
        while number and re.match("[0-9]", self._rest):
            if int(number + self._rest[0]) > self._groups:
                break
            number, self._rest = number + self._rest[0], self._rest[1:]
        flags = "ai" if "i" in self._flags else ""
        reference = f"\\{number}" if number else f"(?P={name})"
        return _Part(f"(?{flags}:{reference})", "", True)

    def _class(self) -> CharacterSet:
        negated = self._take(r"\^")
        members = sets.EVERYTHING
        # A `]` in first place is an ordinary member.
        operand = self._class_member(ranges=True)
        while not self._take(r"\]"):
            if self._take("&&"):
                if self._rest[:1] in ("]", "&"):
                    raise self._unsupported("an intersection with nothing")
                members, operand = sets.intersection(members, operand), ()
            operand = sets.union(operand + self._class_member(ranges=True))
        members = sets.intersection(members, operand)
        return sets.complement(members) if negated else members

    def _class_member(self, *, ranges: bool) -> CharacterSet:
        if self._take(r"\["):
            return self._class()
        if shorthand := self._take(r"\\([dswhvDSWHV])"):
            members = sets.SHORTHANDS[shorthand[1].lower()]
            return sets.complement(members) if shorthand[1].isupper() else members
        if named := self._take(r"\\([pP])(?:\{([^}]*)\}|(.))"):
            members = self._named_class(named[2] or named[3] or "")
            return sets.complement(members) if named[1] == "P" else members
        first = last = self._character()
        if ranges and self._take(r"-(?![\[\]])") and (last := self._character()) < first:
            raise self._invalid("a range's ends are in the wrong order")
        members = ((first, last),)
        return sets.in_either_case(members) if "i" in self._flags else members

    def _named_class(self, name: str) -> CharacterSet:
        ignores_case = "i" in self._flags
        if ignores_case and name.removeprefix("Is") in ("Lu", "Ll", "Lt"):
            return sets.union(sets.named("Lu") + sets.named("Ll") + sets.named("Lt"))
        if not (members := sets.named(name)):
            raise self._unsupported(f"the class `{name}`")
        return sets.in_either_case(members) if ignores_case and name in sets.POSIX else members

    def _character(self) -> int:
        if pair := self._take(r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"):
            return ord(bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"))
        if code := self._take(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|x\{([0-9a-fA-F]+)\})"):
            if (point := int(code[1] or code[2] or code[3], 16)) > sys.maxunicode:
                raise self._invalid("a code point is too large")
            return point
        if octal := self._take(r"\\0([0-3][0-7]{2}|[0-7]{1,2})"):
            return int(octal[1], 8)
        if control := self._take(r"\\([tnrfae])"):
            return ord(_CONTROLS[control[1]])
        if other := self._take(r"\\[cGNX]"):
            raise self._unsupported(f"`{other[0]}`")
        if plain := self._take(r"\\[^a-zA-Z0-9]|[^\\]"):
            return ord(plain[0][-1])
        raise self._invalid("an escape is unknown" if self._rest else "a class is not closed")


def _unquote(found: re.Match[str]) -> str:
    return found[0] if found[1] is None else "".join(rf"\x{{{ord(one):x}}}" for one in found[1])
