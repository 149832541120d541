"""The names that rayrdd lacks can be imported, so that only a program that calls one fails."""

from rayrdd_dataframe.functions.absent import absence
from rayrdd_dataframe.marks import Unsupported


def __getattr__(name: str) -> Unsupported:
    if (error := absence(name)) is None:
        raise AttributeError(f"module 'rayrdd.sql.functions' has no attribute {name!r}")
    return Unsupported.raising(error)
