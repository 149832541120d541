"""The bytes behind a column of strings that was cast from binary values.

Spark's strings keep bytes that are not UTF-8, and the kernel's have U+FFFD in their place. So a
call that looks at a string's bytes is given those that the string was cast from.
"""

from collections.abc import Iterator, Mapping, Sequence

from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.expressions import Attribute, Call, Expr, call
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.casts_to_text import bytes_behind, unless_replaced
from rayrdd_dataframe.plan import Computing, GroupBy, Plan, Union

_TEXT, _BINARY = T.StringType(), T.BinaryType()
_CHECKS = frozenset(("is_valid_utf8", "validate_utf8", "try_validate_utf8", "make_valid_utf8"))
#: These give the same for a string as for its bytes.
_OF_BYTES = _CHECKS.union(
    ("binary", "hex", "base64", "to_base32", "octet_length", "bit_length"),
    ("crc32", "md5", "sha", "sha1", "sha2", "hash", "xxhash64"),
)
# An outer join may have put a null in the string's place since it was cast.
_WHERE_PRESENT = "CASE WHEN {0} IS NOT NULL THEN {1} END"


def restored(name: str, arguments: Sequence[Expr], relation: Relation) -> list[Expr]:
    """The arguments for a call of `name` on the rows of `relation`."""
    if name not in _OF_BYTES or not any(one.type == _TEXT for one in arguments):
        return list(arguments)
    makers = _makers(relation.plan)
    # A dropped column is in no cache, so only the calls that are about bad bytes go back for it.
    at_hand = relation.plan.provides if name in _CHECKS else frozenset(relation.attributes)

    def restore(text: Expr) -> Expr:
        data = bytes_behind(makers[text][0] if len(makers.get(text, ())) == 1 else text)
        if data is not None and data.references <= at_hand:
            return call("raw_bytes", _WHERE_PRESENT, _BINARY, text, data, nullable=text.nullable)
        is_lost = any(bytes_behind(one) is not None for one in _ingredients(text, makers))
        return unless_replaced(text) if is_lost and name != "make_valid_utf8" else text

    return [restore(one) if one.type == _TEXT else one for one in arguments]


def after_grouping(value: Expr, columns: Mapping[Expr, Expr]) -> Expr | None:
    """What stands for restored bytes whose string is a grouping's key, since they are then gone."""
    if isinstance(value, Call) and value.name == "raw_bytes" and value.arguments[0] in columns:
        return cast(unless_replaced(columns[value.arguments[0]]), _BINARY)
    return None


def _makers(plan: Plan) -> dict[Expr, list[Expr]]:
    """What each computed column is made from: one expression, or one for each side of a union."""
    makers: dict[Expr, list[Expr]] = {}
    seen, stack = {plan}, [plan]
    while stack:
        match node := stack.pop():
            case Computing(_, items):
                pass
            case GroupBy(_, keys, aggregates):
                items = keys + aggregates
            case Union(inputs, attributes):
                items = tuple(pair for one in inputs for pair in zip(attributes, one.output))
            case _:
                items = ()
        for column, value in items:
            if column not in value.references:
                makers.setdefault(column, []).append(value)
        stack += (child for child in node.children if child not in seen)
        seen.update(node.children)
    return makers


def _ingredients(text: Expr, makers: dict[Expr, list[Expr]]) -> Iterator[Expr]:
    """All that `text` is made from, short of what has been repaired or checked on purpose."""
    seen, stack = set[Expr](), [text]
    while stack:
        if (one := stack.pop()) not in seen:
            seen.add(one)
            yield one
            if not (isinstance(one, Call) and one.name in ("repaired", *_CHECKS)):
                stack += makers.get(one, ()) if isinstance(one, Attribute) else one.children
