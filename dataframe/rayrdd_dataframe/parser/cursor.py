"""What the corrections to sqlglot's parser share: reading tokens by their spelling."""

from collections.abc import Callable
from typing import NoReturn, TypeVar

from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import Token, TokenType

from rayrdd_dataframe.errors import ParseException, unsupported
from rayrdd_dataframe.parser import literals
from rayrdd_dataframe.parser.tokens import DIALECT, syntax_error, tokenize
from rayrdd_dataframe.queries import Query
from rayrdd_dataframe.syntax import Node
from rayrdd_storage.access import may_hold_secret

T = TypeVar("T")

MAX_NESTING = 500
TOO_COMPLEX = "FAILED_TO_PARSE_TOO_COMPLEX"

# Stand-ins for tokens whose text must never be taken for a keyword.
STRING, QUOTED_NAME, NUMBER, END = "<string>", "<name>", "<number>", "<end>"
_STAND_INS = {
    TokenType.STRING: STRING,
    TokenType.RAW_STRING: STRING,
    TokenType.IDENTIFIER: QUOTED_NAME,
    TokenType.NUMBER: NUMBER,
    TokenType.HINT: "/*+",
}
SECONDS_IN = {"MILLISECOND": 0.001, "SECOND": 1.0, "MINUTE": 60.0}
_LOOKAHEAD = 4
_QUERY_STARTS = {"WITH", "VALUES", "TABLE", "FROM"}
_AFTER_QUERY = {")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER BY", "LIMIT", "OFFSET"}


def is_name(word: str) -> bool:
    return word == QUOTED_NAME or word.replace("_", "a").isalnum()


class Cursor(SparkParser):
    """A parser of one text. `words` holds each token's spelling in upper case."""

    def __init__(self, text: str) -> None:
        super().__init__(dialect=DIALECT)
        self.text = text
        self.tokens = tokenize(text)
        self.words = [_STAND_INS.get(each.token_type) or each.text.upper() for each in self.tokens]
        self.words += [END] * _LOOKAHEAD
        if "|>" in self.words:
            raise unsupported("SQL pipe syntax")
        self.closing = self._pair_parentheses()
        self.depth = 0
        #: The last token of each table's name that has been read. It may be a URL.
        self.table_tokens: list[Token] = []

    def value(self) -> Node:
        """An expression."""
        raise NotImplementedError

    def query(self) -> Query:
        raise NotImplementedError

    @property
    def index(self) -> int:
        return self._index

    def peek(self, ahead: int = 0) -> str:
        return self.words[self._index + ahead]

    def take(self) -> str:
        word = self.words[self._index]
        if word == END:
            self.expected("more")
        self._advance()
        return word

    def accept(self, *words: str) -> bool:
        """Step over these words, if they are what comes next."""
        index = self._index
        if self.words[index] != words[0] or tuple(self.words[index : index + len(words)]) != words:
            return False
        self._advance(len(words))
        return True

    def expect(self, *words: str) -> None:
        for word in words:
            if not self.accept(word):
                self.expected(word if word.isalpha() else f"'{word}'")

    def separated(self, read: Callable[[], T]) -> tuple[T, ...]:
        items = [read()]
        while self.accept(","):
            items.append(read())
        return tuple(items)

    def enclosed(self, read: Callable[[], T], may_be_empty: bool = False) -> tuple[T, ...]:
        self.expect("(")
        items = () if may_be_empty and self.peek() == ")" else self.separated(read)
        self.expect(")")
        return items

    def name(self) -> str:
        if not is_name(self.peek()):
            self.expected("a name")
        return self.source() if self.take() != QUOTED_NAME else self._prev.text

    def dotted_name(self) -> tuple[str, ...]:
        parts = [self.name()]
        while self.peek() == "." and is_name(self.peek(1)):
            self._advance()
            parts.append(self.name())
        return tuple(parts)

    def table_name(self) -> tuple[str, ...]:
        parts = self.dotted_name()
        self.table_tokens.append(self._prev)
        return parts

    def string(self) -> str:
        """Adjacent strings are one. Those that touch hold a doubled quote between them."""
        if self.peek() != STRING:
            self.expected("a string")
        pieces = []
        while self.peek() == STRING:
            start = self._curr.start
            self._advance()
            quote = self.text[start]
            while self.peek() == STRING and self.text.startswith(quote * 2, self._prev.end):
                self._advance()
            pieces.append(literals.string(self.text[start : self._prev.end + 1]))
        return "".join(pieces)

    def source(self) -> str:
        """The last token, as it was written."""
        return self.text[self._prev.start : self._prev.end + 1]

    def at_subquery(self) -> bool:
        """Whether a query in parentheses comes next, unlike in `((SELECT 1) + 2)`."""
        index = self._index
        if self.words[index] != "(":
            return False
        while self.words[index + 1] == "(":
            index += 1
            if self.words[self.closing[index] + 1] not in _AFTER_QUERY:
                return False
        first, second = self.words[index + 1 : index + 3]
        if first not in _QUERY_STARTS:
            return first == "SELECT"
        # These words can also name a column, as in `(values * 2)`.
        return second in ("(", "-", NUMBER, STRING) or (is_name(second) and second != "IS")

    def at_tolerance(self) -> bool:
        """Whether ERROR WITHIN 5% or WITHIN 2 SECONDS comes next. Both words are also names."""
        ahead = int(has_error := self.peek() == "ERROR")
        if self.peek(ahead) != "WITHIN":
            return False
        ahead += 1 + (self.peek(ahead + 1) == ".")
        if self.peek(ahead) != NUMBER:
            return False
        return not has_error or self.peek(ahead + 1).removesuffix("S") not in SECONDS_IN

    def subquery(self) -> Query:
        self.expect("(")
        query = self.query()
        self.expect(")")
        return query

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self._too_deep(self._curr)

    def expected(self, wanted: str) -> NoReturn:
        token = self._curr
        if token and may_hold_secret(self.text):
            raise self.error(f"expected {wanted}")
        found = self.text[token.start : token.end + 1][:40]
        raise self.error(f"expected {wanted} but found {repr(found) if token else 'the end'}")

    def error(
        self, reason: str, token: Token | None = None, condition: str = "PARSE_SYNTAX_ERROR"
    ) -> ParseException:
        token = token or self._curr
        position = token.start if token else len(self.text.rstrip())
        return syntax_error(self.text, position, reason, condition)

    def raise_error(self, message: str, token: Token | None = None) -> NoReturn:
        # sqlglot's own messages speak of its classes, which mean nothing to the user.
        if message.startswith("Expecting "):
            self.expected(f"'{message.removeprefix('Expecting ')}'")
        if message.startswith("Found multiple"):
            raise self.error("this clause is given twice", token)
        self.expected("a table" if "table name" in message else "something else")

    def _pair_parentheses(self) -> dict[int, int]:
        """Where each parenthesis closes; at the end, if it never does."""
        closing = {}
        opened = []
        for index, word in enumerate(self.words):
            if word == "(":
                opened.append(index)
                if len(opened) > MAX_NESTING:
                    raise self._too_deep(self.tokens[index])
            elif word == ")" and opened:
                closing[opened.pop()] = index
        return closing | dict.fromkeys(opened, len(self.tokens))

    def _too_deep(self, token: Token) -> ParseException:
        return self.error(f"the text nests deeper than {MAX_NESTING} levels", token, TOO_COMPLEX)
