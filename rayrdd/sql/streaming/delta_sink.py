"""A Delta table as a sink. Its log has each batch's number, so a repeated one is passed over."""

from typing import TYPE_CHECKING

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.formats import as_options
from rayrdd.sql.streaming.connectors import Destination, Sink

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class DeltaSink(Sink):
    def __init__(self, destination: Destination) -> None:
        if destination.mode == "update":
            raise AnalysisException("Delta does not take update mode. Merge in foreachBatch.")
        options = as_options(destination.options)
        options.refuse("txnAppId", "txnVersion")
        self.description = f"DeltaSink[{options.get('path')}]"
        self._destination = destination
        self._query = ""

    def open(self, query: str, batch: int) -> None:
        self._query = query

    def write(self, batch: int, rows: "DataFrame") -> None:
        _, mode, options, partition_by, _ = self._destination
        writer = rows.write.format("delta").options(**options).partitionBy(partition_by)
        writer.options(txnAppId=self._query, txnVersion=batch)
        writer.save(mode="overwrite" if mode == "complete" else "append")
