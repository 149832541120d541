"""Statistics."""

from rayrdd.sql.frame.base import Base


class Statistics(Base):
    pass


class DataFrameStatFunctions:
    pass
