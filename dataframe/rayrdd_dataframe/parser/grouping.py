"""GROUP BY, with ROLLUP, CUBE and GROUPING SETS spelled out."""

from itertools import product
from math import prod

from rayrdd_dataframe.parser.cursor import TOO_COMPLEX, Cursor, is_name
from rayrdd_dataframe.queries import Grouping
from rayrdd_dataframe.syntax import Node

MAX_GROUPING_SETS = 65_536

Positions = tuple[int, ...]


class GroupingReader:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._keys: list[Node] = []
        self._position_by_spelling: dict[tuple[str, ...], int] = {}
        self._has_sets = False

    def read(self) -> Grouping:
        cursor = self._cursor
        if cursor.peek(1) not in (",", ".", "(") and cursor.accept("ALL"):
            return Grouping(all=True)
        factors = cursor.separated(self._factor)
        if self._has_sets:
            self._check_count(prod(map(len, factors)))
            sets = [sum(choice, ()) for choice in product(*factors)]
        elif cursor.accept("WITH"):
            sets = self._expand([factor[0] for factor in factors], self._shorthand())
        elif cursor.peek() == "GROUPING":
            sets = self._grouping_sets()
        else:
            return Grouping(tuple(self._keys[factor[0][0]] for factor in factors))
        return Grouping(tuple(self._keys), tuple(tuple(dict.fromkeys(each)) for each in sets))

    def _factor(self) -> list[Positions]:
        if self._at_sets() or (self._cursor.peek(), self._cursor.peek(1)) == ("(", ")"):
            self._has_sets = True
            return self._sets()
        return [(self._key(),)]

    def _at_sets(self) -> bool:
        start = (self._cursor.peek(), self._cursor.peek(1))
        return start in (("ROLLUP", "("), ("CUBE", "("), ("GROUPING", "SETS"))

    def _sets(self) -> list[Positions]:
        if not self._at_sets():
            return [self._set()]
        if self._cursor.peek() == "GROUPING":
            return self._grouping_sets()
        shorthand = self._shorthand()
        return self._expand(list(self._cursor.enclosed(self._set)), shorthand)

    def _grouping_sets(self) -> list[Positions]:
        self._cursor.expect("GROUPING", "SETS")
        return [each for sets in self._cursor.enclosed(self._sets) for each in sets]

    def _shorthand(self) -> str:
        if self._cursor.peek() not in ("ROLLUP", "CUBE"):
            self._cursor.expected("ROLLUP or CUBE")
        return self._cursor.take()

    def _expand(self, parts: list[Positions], shorthand: str) -> list[Positions]:
        if shorthand == "ROLLUP":
            return [sum(parts[:length], ()) for length in range(len(parts), -1, -1)]
        self._check_count(2 ** len(parts))
        return [sum(choice, ()) for choice in product(*((part, ()) for part in parts))]

    def _set(self) -> Positions:
        cursor = self._cursor
        if cursor.peek() == "(" and cursor.words[cursor.closing[cursor.index] + 1] in (",", ")"):
            return cursor.enclosed(self._key, may_be_empty=True)
        return (self._key(),)

    def _key(self) -> int:
        """Keys that are spelled alike share a position."""
        cursor = self._cursor
        start = cursor.index
        key = cursor.value()
        spelling = tuple(
            token.text.upper() if is_name(word) else f"{word} {token.text}"
            for word, token in zip(
                cursor.words[start : cursor.index], cursor.tokens[start : cursor.index], strict=True
            )
        )
        if "?" in cursor.words[start : cursor.index]:
            spelling += (str(start),)
        position = self._position_by_spelling.setdefault(spelling, len(self._keys))
        if position == len(self._keys):
            self._keys.append(key)
        return position

    def _check_count(self, count: int) -> None:
        if count > MAX_GROUPING_SETS:
            reason = f"GROUP BY has more than {MAX_GROUPING_SETS} grouping sets"
            raise self._cursor.error(reason, None, TOO_COMPLEX)
