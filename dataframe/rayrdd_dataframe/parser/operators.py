"""Operators, with Spark's precedence. sqlglot ranks `||`, `&`, `^` and `|` otherwise."""

from collections.abc import Sequence

from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.parser.cursor import END, TOO_COMPLEX, is_name
from rayrdd_dataframe.parser.operands import OperandParser
from rayrdd_dataframe.syntax import Alias, Call, Constant, Node, Subquery

MAX_CHAIN = 2_000

_LOOSEST_FIRST = (
    {"OR": "or"},
    {"AND": "and", "&&": "and"},
    {"=": "=", "==": "=", "<>": "!=", "!=": "!=", "<=>": "<=>"}
    | {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "!>": "<=", "!<": ">="},
    {"|": "|"},
    {"^": "^"},
    {"&": "&"},
    {"<<": "<<", ">>": ">>", ">>>": ">>>"},
    {"+": "+", "-": "-", "||": "concat"},
    {"*": "*", "/": "/", "%": "%", "DIV": "div"},
)
_BINARY = {
    word: (rank, name) for rank, level in enumerate(_LOOSEST_FIRST) for word, name in level.items()
}
_COMPARISON_RANK = _BINARY["="][0]
_NEGATIONS = ("NOT", "!")
_MATCHERS = {"LIKE": "like", "ILIKE": "ilike", "RLIKE": "rlike", "REGEXP": "rlike"}
_PREDICATES = {"IN", "BETWEEN", *_MATCHERS}
_CLAUSE_STARTS = {
    *("FROM", "WHERE", "HAVING", "QUALIFY", "WINDOW", "LIMIT", "OFFSET", "LATERAL", "SELECT"),
    *("UNION", "INTERSECT", "EXCEPT", "MINUS"),
}
_ITEM_ENDS = {",", ")", "FROM", END}


class OperatorParser(OperandParser):
    def value(self) -> Node:
        self.descend()
        node = self._logical(0)
        self.depth -= 1
        return node

    def operation(self) -> Node:
        return self._arithmetic(_COMPARISON_RANK)

    def field(self) -> Node:
        node = self.value()
        if self.accept("AS") or self._at_bare_alias():
            return Alias(node, self.enclosed(self.name) if self.peek() == "(" else (self.name(),))
        return node

    def _at_bare_alias(self) -> bool:
        word = self.peek()
        if self.at_tolerance():
            return False
        if word in ("WINDOW", "LIMIT", "OFFSET"):
            return self.peek(1) in _ITEM_ENDS
        return word == "(" or (is_name(word) and word not in _CLAUSE_STARTS)

    def _logical(self, loosest: int) -> Node:
        """AND and OR. Long runs are balanced, so that generated filters stay shallow."""
        operands = []
        while True:
            operands.append(self._negation() if loosest else self._logical(1))
            if self.peek() not in _LOOSEST_FIRST[loosest]:
                return _joined("and" if loosest else "or", operands)
            self._advance()

    def _negation(self) -> Node:
        if self.peek() not in _NEGATIONS:
            return self._predicate(self.operation())
        self._advance()
        self.descend()
        negated = _negated(self._negation())
        self.depth -= 1
        return negated

    def _arithmetic(self, loosest: int) -> Node:
        left = self.operand()
        for _ in range(MAX_CHAIN + 1):
            rank, name = _BINARY.get(self.peek(), (-1, ""))
            if rank < loosest:
                return left
            self._advance()
            if rank == _COMPARISON_RANK and self.peek() in ("ANY", "SOME", "ALL"):
                self._refuse_quantified_subquery()
            operands = (left, self._arithmetic(rank + 1))
            left = _negated(Call("=", operands)) if name == "!=" else Call(name, operands)
        raise self.error(f"more than {MAX_CHAIN} operators follow one another", None, TOO_COMPLEX)

    def _refuse_quantified_subquery(self) -> None:
        if self.peek(1) == "(" and self.peek(2) == "SELECT":
            raise unsupported(f"comparing with {self.peek()} (subquery)", "Use IN or EXISTS.")

    def _predicate(self, left: Node) -> Node:
        word = self.peek()
        if word == "IS":
            return self._is(left)
        negated = word == "NOT" and self.peek(1) in _PREDICATES
        if not negated and word not in _PREDICATES:
            return left
        self._advance(negated)
        word = self.take()
        if word in _MATCHERS:
            return self._matches(_MATCHERS[word], left, negated)
        return _negated(self._in(left) if word == "IN" else self._between(left), negated)

    def _is(self, left: Node) -> Node:
        self.expect("IS")
        negated = self.accept("NOT")
        if self.accept("NULL") or self.accept("UNKNOWN"):
            return Call("isnotnull" if negated else "isnull", (left,))
        if self.accept("DISTINCT", "FROM"):
            return _negated(Call("<=>", (left, self.operation())), not negated)
        if self.peek() not in ("TRUE", "FALSE"):
            self.expected("NULL, TRUE, FALSE or DISTINCT FROM")
        return _negated(Call("<=>", (left, Constant(self.take() == "TRUE"))), negated)

    def _in(self, left: Node) -> Node:
        if not self.at_subquery():
            return Call("in", (left, *self.enclosed(self.value)))
        values = left.arguments if isinstance(left, Call) and left.name == "struct" else (left,)
        return Subquery("in", self.subquery(), values)

    def _between(self, left: Node) -> Node:
        low = self.operation()
        self.expect("AND")
        return Call("between", (left, low, self.operation()))

    def _matches(self, name: str, left: Node, negated: bool) -> Node:
        if name != "rlike" and self.peek() in ("ANY", "SOME", "ALL") and self.peek(1) == "(":
            connective = "and" if self.take() == "ALL" else "or"
            patterns = self.enclosed(self.value)
            return _joined(
                connective, [_negated(Call(name, (left, each)), negated) for each in patterns]
            )
        arguments = [left, self.operation()]
        if name != "rlike" and self.accept("ESCAPE"):
            escape = self.string()
            if len(escape) != 1:
                raise self.error("ESCAPE takes one character", self._prev, "INVALID_ESC")
            arguments.append(Constant(escape))
        return _negated(Call(name, tuple(arguments)), negated)


def _negated(node: Node, negated: bool = True) -> Node:
    return Call("not", (node,)) if negated else node


def _joined(name: str, operands: Sequence[Node]) -> Node:
    if len(operands) == 1:
        return operands[0]
    middle = (len(operands) + 1) // 2
    return Call(name, (_joined(name, operands[:middle]), _joined(name, operands[middle:])))
