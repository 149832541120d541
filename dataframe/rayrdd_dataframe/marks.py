"""What the public API declares about itself, so that `rayrdd check` can judge code unrun."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, NoReturn, Self

from rayrdd_dataframe.errors import PySparkNotImplementedError, unsupported


class Unsupported:
    """Stands in the place of a function or a method that rayrdd lacks. Calling it raises."""

    def __init__(self, instead: str, feature: str = "") -> None:
        self._instead = instead
        self._feature = feature

    @classmethod
    def raising(cls, error: PySparkNotImplementedError) -> Self:
        """The mark for an error that `unsupported` made."""
        feature = (error.getMessageParameters() or {})["feature"]
        return cls(error.args[0].partition(f"{feature}.")[2].strip(), feature)

    def __set_name__(self, owner: type, name: str) -> None:
        self._feature = self._feature or f"{owner.__name__}.{name}"

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise self.error()

    def error(self) -> PySparkNotImplementedError:
        return unsupported(self._feature, self._instead)


class UnsupportedAttributeError(PySparkNotImplementedError, AttributeError):
    """Also an `AttributeError`, so that `hasattr` and mocks can look at the object."""


class UnsupportedAttribute(Unsupported):
    """Stands in the place of an attribute that rayrdd lacks. Reading it raises."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        raise self.error()

    def error(self) -> PySparkNotImplementedError:
        plain = super().error()
        return UnsupportedAttributeError(
            plain.args[0], plain.getCondition(), plain.getMessageParameters()
        )


def refuse_if_marked(instance: object, name: str) -> None:
    """For a `__getattr__`, to which Python goes on when a mark has raised its `AttributeError`."""
    if isinstance(mark := getattr(type(instance), name, None), UnsupportedAttribute):
        raise mark.error()


NO_JVM = UnsupportedAttribute(
    "Use Python's own libraries, and spark.conf.set for Hadoop's settings.", "access to the JVM"
)


class Sql(Enum):
    """On a parameter: what its text is to SQL."""

    STATEMENT = auto()
    EXPRESSION = auto()
    FUNCTION = auto()
    NEW_FUNCTION = auto()


SqlStatement = Annotated[str, Sql.STATEMENT]
SqlExpression = Annotated[str, Sql.EXPRESSION]
FunctionName = Annotated[str, Sql.FUNCTION]
NewFunctionName = Annotated[str, Sql.NEW_FUNCTION]


@dataclass(frozen=True)
class Checked:
    """On a parameter: the function that refuses its text at run time. It must need no session."""

    refuse: Callable[..., object]
    #: The parameters whose values it takes after this one's.
    others: tuple[str, ...] = ()


@dataclass(frozen=True)
class Gives:
    """On a result: the dotted name of its class, where that belongs to a layer above."""

    name: str
