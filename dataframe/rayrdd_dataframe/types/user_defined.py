"""Types that users define for classes of their own."""

import importlib
from collections.abc import Callable
from typing import Any

from rayrdd_dataframe.errors import PySparkNotImplementedError, unsupported
from rayrdd_dataframe.types.base import DataType


class UserDefinedType(DataType):
    """The type of a class whose `__UDT__` is an instance of it. Values are stored as `sqlType`.

    >>> class AngleType(UserDefinedType):
    ...     sqlType = classmethod(lambda cls: DoubleType())
    ...     def serialize(self, obj): return obj.radians
    ...     def deserialize(self, datum): return Angle(datum)
    """

    #: A function of a module that writes a stored value as text, if `sqlType`'s way will not do.
    _text_of: Callable[[Any], str] | None = None

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def sqlType(cls) -> DataType:
        """The type of what `serialize` returns."""
        raise _undefined(cls, "sqlType")

    @classmethod
    def module(cls) -> str:
        """The module that defines this type."""
        return cls.__module__

    @classmethod
    def scalaUDT(cls) -> str:
        """The name of its counterpart on the JVM, which files record, if it has one."""
        return ""

    def serialize(self, obj: Any) -> Any:
        """An object as a value of `sqlType`."""
        raise _undefined(type(self), "serialize")

    def deserialize(self, datum: Any) -> Any:
        """The inverse of `serialize`."""
        raise _undefined(type(self), "deserialize")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(self.typeName())

    def simpleString(self) -> str:
        return "udt"

    def jsonValue(self) -> dict[str, Any]:
        described = {
            "type": "udt",
            "pyClass": f"{self.module()}.{type(self).__name__}",
            "sqlType": self.sqlType().jsonValue(),
        }
        return described | ({"class": self.scalaUDT()} if self.scalaUDT() else {})

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "UserDefinedType":
        """The inverse of `jsonValue`. The class is found by its name, and never unpickled."""
        path = json.get("pyClass") or json.get("class")
        module, _, name = str(path).rpartition(".")
        if module.partition(".")[0] == "pyspark":
            module = "rayrdd" + module.removeprefix("pyspark")
        try:
            kind = getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError, ValueError):
            kind = None
        if not (isinstance(kind, type) and issubclass(kind, UserDefinedType)):
            raise unsupported(f"the user-defined type {path}", "Its class cannot be imported.")
        return kind()


def stored_type(kind: DataType) -> DataType:
    """The type itself, unless it is user-defined."""
    return stored_type(kind.sqlType()) if isinstance(kind, UserDefinedType) else kind


def _undefined(kind: type, method: str) -> PySparkNotImplementedError:
    return PySparkNotImplementedError(f"{kind.__name__} must define {method}.", "NOT_IMPLEMENTED")
