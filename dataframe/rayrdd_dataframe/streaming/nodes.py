"""What the plan of a stream has that no other plan does."""

from typing import NoReturn

from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.sources import Source


class Unbounded(Source):
    """Rows that keep coming. Each batch puts a source of its own rows in this one's place."""

    @property
    def rows(self) -> float:
        refuse_action()

    @property
    def size(self) -> float:
        refuse_action()

    @property
    def partitions(self) -> int:
        refuse_action()


def refuse_action() -> NoReturn:
    raise AnalysisException("A streaming DataFrame runs only through writeStream.start().")
