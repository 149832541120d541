"""`DataType` and the abstract families of types."""

import json
from typing import Any, Self


class DataType:
    """The type of a column. Types compare and hash by value."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __eq__(self, other: object) -> bool:
        return self is other or (type(self) is type(other) and self.__dict__ == other.__dict__)

    def __hash__(self) -> int:
        return hash(self.simpleString())

    @classmethod
    def typeName(cls) -> str:
        """The name of this kind of type, without its parameters."""
        return cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        """The short spelling that `DataFrame.dtypes` shows."""
        return self.typeName()

    def jsonValue(self) -> str | dict[str, Any]:
        """This type in Spark's JSON form, as Python values."""
        return self.typeName()

    def json(self) -> str:
        """This type in Spark's JSON form, as text."""
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def toNullable(self) -> Self:
        """This type with nulls allowed at every depth."""
        return self

    @classmethod
    def fromDDL(cls, ddl: str) -> "DataType":
        """Read a type such as `array<int>`, or a field list such as `a int, b string`."""
        # The parser builds the subclasses of this class, so it cannot be imported before them.
        from rayrdd_dataframe.types.parser import parse_type

        return parse_type(ddl)


class AtomicType(DataType):
    """A type whose values hold no other values."""


class NumericType(AtomicType):
    """A number."""


class IntegralType(NumericType):
    """A whole number."""


class FractionalType(NumericType):
    """A number that may have a fraction."""
