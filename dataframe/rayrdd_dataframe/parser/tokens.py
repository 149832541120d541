"""SQL text to tokens, and errors that point into the text."""

import re

from sqlglot.dialects.spark import Spark
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from rayrdd_dataframe.errors import ParseException
from rayrdd_dataframe.parser.literals import NUMBER
from rayrdd_storage.access import may_hold_secret

_CLAUSE_KEYWORDS = {
    *("SELECT", "ALL", "DISTINCT", "AS", "FROM", "WHERE", "HAVING", "QUALIFY", "WINDOW", "/*+"),
    *("GROUP BY", "ORDER BY", "SORT BY", "CLUSTER BY", "DISTRIBUTE BY", "ASC", "DESC"),
    *("LIMIT", "OFFSET", "UNION", "INTERSECT", "EXCEPT", "MINUS", "WITH", "RECURSIVE"),
    *("JOIN", "LEFT", "RIGHT", "FULL", "INNER", "OUTER", "CROSS", "NATURAL", "SEMI", "ANTI"),
    *("ON", "USING", "LATERAL", "VIEW", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "TABLESAMPLE"),
}
_LONG_OPERATORS = {"<=>", "<=", ">=", "<>", "!=", "==", "||", "&&", "::", "->", "=>", "|>"}
_MISSING_OPERATORS = ("<<", ">>", ">>>", "!<", "!>")
_KEPT = _CLAUSE_KEYWORDS | _LONG_OPERATORS
_LANDMARK = re.compile(
    r"""(?<!\w)[rR](?:'[^']*'|"[^"]*") | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | `[^`]*`
      | --[^\n]* | /\* | \S""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_EXCERPT_REACH = 60


class CorrectedSpark(Spark):
    class Tokenizer(Spark.Tokenizer):
        # The keywords of other databases are ordinary names in Spark.
        KEYWORDS = {
            word: kind for word, kind in Spark.Tokenizer.KEYWORDS.items() if word in _KEPT
        } | dict.fromkeys(_MISSING_OPERATORS, TokenType.OPERATOR)
        # Or `1L` would be indistinguishable from a cast.
        NUMERIC_LITERALS = {}  # noqa: RUF012
        # Or the name `0x1F` would be a literal.
        HEX_STRINGS = []  # noqa: RUF012
        TOKENS_PRECEDING_HINT = {TokenType.SELECT, TokenType.HINT}  # noqa: RUF012
        COMMANDS = set()  # noqa: RUF012
        COMMENTS = ["--", ("/*", "*/")]  # noqa: RUF012


DIALECT = CorrectedSpark()


def tokenize(text: str) -> list[Token]:
    """The tokens of one statement, without the semicolons that end it."""
    try:
        tokens = DIALECT.tokenize(text)
    except TokenError:
        raise syntax_error(text, _unclosed_at(text), "a literal or comment is malformed") from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    for token in tokens:
        if token.token_type is TokenType.SEMICOLON:
            raise syntax_error(text, token.start, "only one statement can run at a time")
        if token.token_type is TokenType.VAR and NUMBER.fullmatch(token.text):
            token.token_type = TokenType.NUMBER
    return _rejoin_names(tokens)


def split_statements(text: str) -> list[str]:
    """Cut a script at its semicolons, leaving out pieces that hold only comments.

    This never fails: a malformed statement raises when its turn comes to be parsed.
    """
    statements = []
    start, has_code = 0, False
    for position, mark in _code_marks(text):
        if mark != ";":
            has_code = True
            continue
        if has_code:
            statements.append(text[start:position].strip())
        start, has_code = position + 1, False
    return [*statements, text[start:].strip()] if has_code else statements


def syntax_error(
    text: str, position: int, reason: str, condition: str = "PARSE_SYNTAX_ERROR"
) -> ParseException:
    line_start = text.rfind("\n", 0, position) + 1
    line = text.count("\n", 0, position) + 1
    shown_from = max(line_start, position - _EXCERPT_REACH)
    excerpt = text[shown_from : position + _EXCERPT_REACH].partition("\n")[0].replace("\t", " ")
    pointer = f"{excerpt}\n{' ' * (position - shown_from)}^"
    return ParseException(
        f"Syntax error at line {line}, column {position - line_start + 1}: {reason}.\n"
        + ("The text is not shown, as it may hold a secret." if may_hold_secret(text) else pointer),
        condition,
    )


def _rejoin_names(tokens: list[Token]) -> list[Token]:
    """sqlglot cuts the name `0x1F` after its zero, which would read as a number and an alias."""
    joined = tokens[:1]
    for token in tokens[1:]:
        last = joined[-1]
        is_after_number = last.token_type is TokenType.NUMBER and last.end + 1 == token.start
        if is_after_number and token.token_type is TokenType.VAR and last.text.isdigit():
            last.token_type, last.text, last.end = TokenType.VAR, last.text + token.text, token.end
        else:
            joined.append(token)
    return joined


def _code_marks(text: str) -> list[tuple[int, str]]:
    """Each quoted run and each other visible character outside comments, with its position."""
    marks = []
    position = 0
    while found := _LANDMARK.search(text, position):
        mark, position = found[0], found.end()
        if mark == "/*" and (end := _comment_end(text, position)):
            position = end
        elif not mark.startswith("--"):
            marks.append((found.start(), mark))
            if mark in ("'", '"', "`", "/*"):
                break
    return marks


def _comment_end(text: str, position: int) -> int | None:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return None


def _unclosed_at(text: str) -> int:
    marks = _code_marks(text)
    return marks[-1][0] if marks else 0
