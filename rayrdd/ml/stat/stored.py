"""What a vector stores, as column expressions that the kernel computes."""

from typing import NamedTuple, Self

from rayrdd.sql import functions as F
from rayrdd.sql.column import Column


class Stored(NamedTuple):
    size: Column
    places: Column
    values: Column

    @classmethod
    def of(cls, vectors: Column) -> Self:
        fields = F.unwrap_udt(vectors)
        values = fields["values"]
        places = F.coalesce(fields["indices"], F.transform(values, lambda _, place: place))
        return cls(F.coalesce(fields["size"], F.array_size(values)), places, values)
