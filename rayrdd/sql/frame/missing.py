"""Nulls."""

from rayrdd.sql.frame.base import Base


class Missing(Base):
    pass


class DataFrameNaFunctions:
    pass
