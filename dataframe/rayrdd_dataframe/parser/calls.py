"""Function calls and casts. sqlglot would rename them and reorder their arguments."""

from collections.abc import Callable
from typing import TypeVar

from rayrdd_dataframe import queries
from rayrdd_dataframe.errors import ParseException, unsupported
from rayrdd_dataframe.parser import intervals
from rayrdd_dataframe.parser.cursor import STRING, Cursor, is_name
from rayrdd_dataframe.parser.windows import OverNamed, over, read_order, read_window
from rayrdd_dataframe.syntax import Call, Cast, Constant, Lambda, Named, Node, Order, Table
from rayrdd_dataframe.types import DataType, IntegerType, parse_type

T = TypeVar("T")

_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
_TAKE_A_UNIT = {
    *("timestampadd", "dateadd", "date_add"),
    *("timestampdiff", "datediff", "date_diff", "timediff"),
}
_UNITS = {
    *("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFYEAR"),
    *("HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"),
}
# The words that may stand in for a function's commas, in order.
_WORDED_ARGUMENTS = {
    "substring": ("FROM", "FOR"),
    "substr": ("FROM", "FOR"),
    "overlay": ("PLACING", "FROM", "FOR"),
}
_NULL_SKIPPERS = {
    "first",
    "first_value",
    "last",
    "last_value",
    "any_value",
    "nth_value",
    "lag",
    "lead",
}
_COLLECTORS = {"collect_list", "array_agg", "collect_set", "collect_union"}
_AFTER_TABLE_NAME = {")", ",", ".", "WITH", "PARTITION", "DISTRIBUTE BY"}
_ANGLE_DEPTHS = {"<": 1, ">": -1, ">>": -2, ">>>": -3}


class CallParser(Cursor):
    named_window_uses = 0

    def operation(self) -> Node:
        """An expression that stops before IN, IS, AND and the like."""
        raise NotImplementedError

    def field(self) -> Node:
        """An expression that may have an alias."""
        raise NotImplementedError

    def call(self, name: str) -> Node:
        """What follows a function's name."""
        if name in ("cast", "try_cast"):
            return self._cast(lenient=name == "try_cast")
        function = self.plain_call(name)
        if not self.accept("OVER"):
            return function
        windowed = over(function, read_window(self))
        self.named_window_uses += isinstance(windowed, OverNamed)
        return windowed

    def plain_call(self, name: str) -> Call:
        closing = self.closing.get(self._index, self._index)
        self.expect("(")
        distinct = self._quantifier()
        if name == "trim":
            name, arguments = self._trim()
        else:
            arguments = self._arguments(name, closing)
        arguments = self._null_treatment(name, arguments)
        self.expect(")")
        order: tuple[Order, ...] = ()
        if self.accept("WITHIN", "GROUP"):
            self.expect("(", "ORDER BY")
            order = self.separated(lambda: read_order(self))
            self.expect(")")
        condition = None
        if self.accept("FILTER", "("):
            self.expect("WHERE")
            condition = self.value()
            self.expect(")")
        return Call(name, self._null_treatment(name, arguments), distinct, condition, order)

    def data_type(self) -> DataType:
        first = self._curr
        self._skip_type()
        try:
            return parse_type(self.text[first.start : self._prev.end + 1])
        except ParseException as error:
            condition = error.getCondition() or "PARSE_SYNTAX_ERROR"
            raise self.error(error.args[0].rstrip("."), first, condition) from None

    def _skip_type(self) -> None:
        if not is_name(self.peek()):
            self.expected("a type")
        word = self.take()
        if word in ("ARRAY", "MAP", "STRUCT") and self.peek() in ("<", "<>"):
            depth = _ANGLE_DEPTHS.get(self.take(), 0)
            while depth > 0:
                depth += _ANGLE_DEPTHS.get(self.take(), 0)
        elif self.peek() == "(":
            self._advance(min(self.closing[self._index] + 1, len(self.tokens)) - self._index)
        elif word == "INTERVAL" and intervals.is_unit(self.peek()):
            self.take()
            if self.accept("TO"):
                self.take()
        elif word == "TIMESTAMP" and (self.accept("WITHOUT") or self.accept("WITH", "LOCAL")):
            self.expect("TIME", "ZONE")

    def _cast(self, lenient: bool) -> Cast:
        self.expect("(")
        child = self.value()
        self.expect("AS")
        target = self.data_type()
        if self.peek() == "COLLATE":
            raise unsupported("COLLATE")
        self.expect(")")
        return Cast(child, target, lenient)

    def _quantifier(self) -> bool:
        if self.peek(1) in (")", ",", "."):
            return False
        return not self.accept("ALL") and self.accept("DISTINCT")

    def _arguments(self, name: str, closing: int) -> tuple[Node, ...]:
        if self.peek() == ")":
            return ()
        if name == "struct":
            return self.separated(self.field)
        if name == "extract" and self.peek(1) == "FROM":
            part = self.string() if self.peek() == STRING else self.name()
            self.expect("FROM")
            return Constant(part), self.value()
        if name in _TAKE_A_UNIT and self.peek() in _UNITS and self._commas_before(closing) == 2:
            unit = self.name()
            self.expect(",")
            return Constant(unit), *self.separated(self.value)
        arguments = [self.operation() if name == "position" else self._argument()]
        for word in ("IN",) if name == "position" else _WORDED_ARGUMENTS.get(name, ()):
            if not (self.accept(word) or self.accept(",")):
                break
            arguments.append(self.value())
        while self.accept(","):
            arguments.append(self._argument())
        return tuple(arguments)

    def _argument(self) -> Node:
        if self.peek(1) == "=>":
            name = self.name()
            self.take()
            return Named(name, self._table() if self._at_table() else self.value())
        if self._at_table():
            return self._table()
        if self.words[self.closing.get(self._index, self._index) + 1] != "->":
            return self.value()
        parameters = self.enclosed(self.name) if self.peek() == "(" else (self.name(),)
        self.expect("->")
        return Lambda(parameters, self.value())

    def _at_table(self) -> bool:
        is_named = is_name(self.peek(1)) and self.peek(2) in _AFTER_TABLE_NAME
        return self.peek() == "TABLE" and (self.peek(1) == "(" or is_named)

    def _table(self) -> Table:
        self.expect("TABLE")
        query: queries.Query
        if self.at_subquery():
            query = self.subquery()
        elif self.accept("("):
            query = queries.Table(self.table_name())
            self.expect(")")
        else:
            query = queries.Table(self.table_name())
        if self.accept("WITH", "SINGLE", "PARTITION"):
            keys: tuple[Node, ...] = ()
        elif self.accept("PARTITION", "BY") or self.accept("DISTRIBUTE BY"):
            keys = self._one_or_enclosed(self.value)
        else:
            return Table(query)
        is_ordered = self.accept("ORDER BY") or self.accept("SORT BY")
        order = self._one_or_enclosed(lambda: read_order(self)) if is_ordered else ()
        return Table(query, keys, order)

    def _one_or_enclosed(self, read: Callable[[], T]) -> tuple[T, ...]:
        after = self.words[self.closing.get(self._index, self._index) + 1]
        is_list = self.peek() == "(" and after in (")", ",", "ORDER BY", "SORT BY")
        return self.enclosed(read) if is_list else (read(),)

    def _commas_before(self, closing: int) -> int:
        index, commas = self._index, 0
        while index < closing:
            commas += self.words[index] == ","
            index = self.closing.get(index, index) + 1
        return commas

    def _trim(self) -> tuple[str, tuple[Node, ...]]:
        has_side = self.peek() in _TRIMS and self.peek(1) not in (")", ",", ".")
        name = _TRIMS[self.take()] if has_side else "trim"
        if self.accept("FROM"):
            return name, (self.value(),)
        arguments = () if self.peek() == ")" else self.separated(self.value)
        if has_side or (len(arguments) == 1 and self.peek() == "FROM"):
            self.expect("FROM")
            return name, (*arguments, self.value())
        return name, arguments

    def _null_treatment(self, name: str, arguments: tuple[Node, ...]) -> tuple[Node, ...]:
        if self.peek() not in ("IGNORE", "RESPECT") or self.peek(1) != "NULLS":
            return arguments
        ignore = self.take() == "IGNORE"
        self.take()
        if name in _COLLECTORS:
            return arguments if ignore else (*arguments, Constant(False))
        if name not in _NULL_SKIPPERS:
            raise unsupported(f"{'IGNORE' if ignore else 'RESPECT'} NULLS in {name}")
        if not ignore:
            return arguments
        if name in ("lag", "lead") and arguments:
            arguments += (Constant(1, IntegerType()), Constant(None))[len(arguments) - 1 :]
        return *arguments, Constant(True)
