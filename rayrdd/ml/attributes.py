"""What a column's metadata says of its features, in Spark's `ml_attr` form.

This is how a tree learns that a feature is a category, and a classifier how many classes there are.
Keys are in the order that PySpark prints them in.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from rayrdd_dataframe import types as T

_KEY = "ml_attr"
Kind = Literal["numeric", "nominal", "binary"]


class Attribute(NamedTuple):
    """One number: a column, or a place in a vector."""

    kind: Kind = "numeric"
    name: str | None = None
    #: The names of a category's values.
    values: Sequence[str] | None = None
    #: How many values a category has, where they have no names.
    value_count: int | None = None
    is_ordinal: bool | None = None

    @property
    def arity(self) -> int | None:
        """How many values it can take, if it is a category."""
        if self.kind == "binary":
            return 2
        return self.value_count if self.values is None else len(self.values)

    def _described(self) -> dict[str, Any]:
        values = None if self.values is None else list(self.values)
        known = {"ord": self.is_ordinal, "vals": values, "num_vals": self.value_count}
        return {key: one for key, one in (known | {"name": self.name}).items() if one is not None}


_UNDESCRIBED = Attribute()


def scalar_metadata(attribute: Attribute) -> dict[str, Any]:
    kind = {} if attribute.kind == "numeric" else {"type": attribute.kind}
    return {_KEY: attribute._described() | kind}


def vector_metadata(attributes: Sequence[Attribute] | int) -> dict[str, Any]:
    """From each place's attribute, or from the size alone."""
    if isinstance(attributes, int):
        return {_KEY: {"num_attrs": attributes}}
    by_kind: dict[Kind, list[dict[str, Any]]] = {"nominal": [], "binary": [], "numeric": []}
    for index, one in enumerate(attributes):
        if one != _UNDESCRIBED:
            by_kind[one.kind].append({**one._described(), "idx": index})
    described = {kind: some for kind, some in by_kind.items() if some}
    return {_KEY: {"num_attrs": len(attributes), "attrs": described}}


def scalar_attribute(field: T.StructField) -> Attribute:
    described = field.metadata.get(_KEY, {})
    return _attribute(described.get("type", "numeric"), described)


def vector_size(field: T.StructField) -> int | None:
    size: int | None = field.metadata.get(_KEY, {}).get("num_attrs")
    return size


def vector_attributes(field: T.StructField) -> list[Attribute] | None:
    """One for each place, if the metadata has more than a size."""
    described = field.metadata.get(_KEY, {})
    if "attrs" not in described:
        return None
    attributes = [Attribute()] * described["num_attrs"]
    for kind, some in described["attrs"].items():
        for one in some:
            attributes[one["idx"]] = _attribute(kind, one)
    return attributes


def _attribute(kind: Kind, described: dict[str, Any]) -> Attribute:
    return Attribute(kind, *map(described.get, ("name", "vals", "num_vals", "ord")))
