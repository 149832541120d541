"""Edges beside their two vertices, and the messages that expressions make of those."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import reduce
from itertools import takewhile
from typing import NamedTuple

from rayrdd.graph.columns import DST, EDGE, ID, SRC, named
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Attribute, Call, Expr

#: Beside `EDGE`, the columns with the ids of its ends.
KEYS = {SRC: "_graph_src", DST: "_graph_dst"}

Fields = Mapping[str, Sequence[str]]
"""The columns that each of a triplet's three structs has."""


class Message(NamedTuple):
    #: `SRC` or `DST`.
    receiver: str
    value: Column


def of(vertices: DataFrame, edges: DataFrame, fields: Fields | None = None) -> DataFrame:
    fields = fields or {SRC: vertices.columns, EDGE: edges.columns, DST: vertices.columns}
    return attach(vertices, keyed(edges, fields), fields)


def keyed(edges: DataFrame, fields: Fields) -> DataFrame:
    keys = (F.col(end).alias(key) for end, key in KEYS.items())
    return edges.select(*keys, F.struct(*named(fields[EDGE])).alias(EDGE))


def attach(
    vertices: DataFrame, edges: DataFrame, fields: Fields, unread: Collection[str] = ()
) -> DataFrame:
    """The triplets of `keyed` edges. An `unread` end is not looked up, and has only its id."""
    for end, key in KEYS.items():
        if end in unread:
            edges = edges.withColumn(end, F.struct(F.col(key).alias(ID)))
        else:
            side = vertices.select(F.col(ID).alias(key), F.struct(*named(fields[end])).alias(end))
            edges = edges.join(side, key)
    return edges.select(SRC, EDGE, DST)


def sent(triplets: DataFrame, messages: Sequence[Message], name: str) -> DataFrame:
    """The id of each message's receiver, and its value under `name`."""
    each = (triplets.select(F.col(end)[ID].alias(ID), value.alias(name)) for end, value in messages)
    return reduce(DataFrame.union, each)


def fields_read(vertices: DataFrame, edges: DataFrame, messages: Sequence[Message]) -> Fields:
    """Only what the messages use, since the optimizer cannot drop a field of a struct."""
    whole = of(vertices, edges)
    below = whole._relation.plan
    plans = (whole.select(one.value)._relation.plan for one in messages)
    nodes = [
        node for plan in plans for node in takewhile(lambda one: one is not below, plan.walk())
    ]
    fields = {}
    for struct in whole._relation.attributes:
        read = (name for node in nodes for one in node.expressions for name in _read(one, struct))
        needed = {*read} if struct.name == EDGE else {ID, *read}
        fields[struct.name] = [name for name in _names(struct) if name in needed]
    return fields


def _read(expression: Expr, struct: Attribute) -> Iterator[str]:
    match expression:
        case Call(name, (one,)) if one == struct and (field := re.fullmatch(r"field(\d+)", name)):
            yield _names(struct)[int(field[1])]
        case _ if struct in expression.references:
            yield from () if expression.children else _names(struct)
            for child in expression.children:
                yield from _read(child, struct)


def _names(struct: Attribute) -> list[str]:
    assert isinstance(struct.type, T.StructType)
    return struct.type.names
