"""The exception classes of `pyspark.errors`. Users import them from `rayrdd.errors`."""

import pickle
import warnings
from typing import Any


class PySparkException(Exception):
    """The base of every error that rayrdd raises on purpose.

    `errorClass` is Spark's name for the condition, such as `PATH_NOT_FOUND`.
    """

    def __init__(
        self,
        message: str | None = None,
        errorClass: str | None = None,
        messageParameters: dict[str, str] | None = None,
    ) -> None:
        details = ", ".join(f"{name}: {value}" for name, value in (messageParameters or {}).items())
        super().__init__(details if message is None else message)
        self._condition = errorClass
        self._parameters = messageParameters

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "rayrdd.errors"

    def getCondition(self) -> str | None:
        """Spark's name for this kind of error, if it has one."""
        return self._condition

    def getErrorClass(self) -> str | None:
        """The former name of `getCondition`."""
        warnings.warn("getErrorClass is deprecated; use getCondition", FutureWarning, stacklevel=2)
        return self._condition

    def getMessageParameters(self) -> dict[str, str] | None:
        return self._parameters

    def getSqlState(self) -> str | None:
        return None

    def getQueryContext(self) -> list[Any]:
        return []

    def getMessage(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return f"[{self._condition}] {self.args[0]}" if self._condition else str(self.args[0])


class AnalysisException(PySparkException):
    """A plan or a path makes no sense."""


class ParseException(AnalysisException):
    """SQL text cannot be parsed."""


class TempTableAlreadyExistsException(AnalysisException):
    """A temporary view has this name already."""


class IllegalArgumentException(PySparkException):
    """An argument or setting has a value that is not allowed."""


class NumberFormatException(IllegalArgumentException):
    """Text cannot be read as a number."""


class ArithmeticException(PySparkException):
    """An overflow or a division by zero."""


class ArrayIndexOutOfBoundsException(PySparkException):
    """An index lies outside its array."""


class DateTimeException(PySparkException):
    """A date or time is invalid."""


class UnsupportedOperationException(PySparkException):
    """The operation is not allowed on this object."""


class SessionNotSameException(PySparkException):
    """Objects of two sessions were combined."""


class QueryExecutionException(PySparkException):
    """A query failed as it ran."""


class StreamingQueryException(PySparkException):
    """A streaming query stopped with an error."""


class StreamingPythonRunnerInitializationException(PySparkException):
    """A stream's Python function could not be set up."""


class PythonException(PySparkException):
    """A task raised an exception; the message holds its type, text and lines."""


class SparkRuntimeException(PySparkException):
    """A job was cancelled, or could not go on."""


class SparkUpgradeException(PySparkException):
    """The result would differ between versions of Spark."""


class SparkNoSuchElementException(PySparkException):
    """An element or setting does not exist."""


class UnknownException(PySparkException):
    """An error of no other kind."""


class PickleException(PySparkException):
    """Pickled data could not be converted."""


class PySparkValueError(PySparkException, ValueError):
    """A `ValueError` raised by rayrdd."""


class PySparkTypeError(PySparkException, TypeError):
    """A `TypeError` raised by rayrdd."""


class PySparkIndexError(PySparkException, IndexError):
    """An `IndexError` raised by rayrdd."""


class PySparkKeyError(PySparkException, KeyError):
    """A `KeyError` raised by rayrdd."""


class PySparkAttributeError(PySparkException, AttributeError):
    """An `AttributeError` raised by rayrdd."""


class PySparkImportError(PySparkException, ImportError):
    """An `ImportError` raised by rayrdd."""


class PySparkRuntimeError(PySparkException, RuntimeError):
    """A `RuntimeError` raised by rayrdd."""


class PySparkAssertionError(PySparkException, AssertionError):
    """An `AssertionError` raised by rayrdd."""


class PySparkNotImplementedError(PySparkException, NotImplementedError):
    """A feature of PySpark that rayrdd does not support."""


class PySparkPicklingError(PySparkException, pickle.PicklingError):
    """Something that a task needs cannot be pickled."""


def unsupported(feature: str, instead: str = "") -> PySparkNotImplementedError:
    """The error to raise for a feature of PySpark that rayrdd lacks."""
    advice = f" {instead}" if instead else ""
    return PySparkNotImplementedError(
        f"rayrdd does not support {feature}.{advice}", "NOT_IMPLEMENTED", {"feature": feature}
    )
