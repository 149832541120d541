"""Putting a batch's progress together, under Spark's names."""

import contextlib
import datetime
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rayrdd.sql.streaming.connectors import Offset
from rayrdd.ui.records import StreamBatch
from rayrdd_dataframe.streaming.event_time import MICROS_PER_MILLI

if TYPE_CHECKING:
    from rayrdd.sql.streaming.batch import RunningBatch
    from rayrdd.sql.streaming.execution import Execution

_EPOCH = datetime.datetime(1970, 1, 1)


class Report:
    """It is begun with its trigger."""

    def __init__(self) -> None:
        self.began = time.time()
        self._durations: dict[str, int] = {}
        self._fields: dict[str, Any] = {}

    @contextlib.contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._durations[phase] = round(1000 * (time.perf_counter() - began))

    def describe(
        self,
        run: "Execution",
        ends: Sequence[Offset],
        counts: Sequence[int],
        written: int | None,
        batch: "RunningBatch | None",
    ) -> None:
        """It is called before the batch is committed."""
        self._fields = {
            "batchId": run.batch,
            "numInputRows": sum(counts),
            "eventTime": _event_times(run, batch),
            "stateOperators": _operators(run, batch)[::-1],
            "sources": [
                {
                    "description": stream.description,
                    "startOffset": start if run.batch else None,
                    "endOffset": end,
                    "latestOffset": None,
                    "numInputRows": count,
                    "metrics": {},
                }
                for stream, start, end, count in zip(run.streams, run.offsets, ends, counts)
            ],
            "sink": {
                "description": run.sink.description,
                "numOutputRows": -1 if written is None else written,
                "metrics": {},
            },
            "observedMetrics": batch.observed if batch else {},
        }

    def finished(self, previous: "Report | None") -> dict[str, Any]:
        seconds = time.time() - self.began
        waited = self.began - previous.began if previous else 0
        for part in (self._fields, *self._fields["sources"]):
            rows = part["numInputRows"]
            part["inputRowsPerSecond"] = rows / waited if waited > 0 else 0.0
            part["processedRowsPerSecond"] = rows / seconds if seconds > 0 else 0.0
        return {
            "timestamp": time_text(int(1000 * self.began)),
            "batchDuration": round(1000 * seconds),
            "durationMs": self._durations | {"triggerExecution": round(1000 * seconds)},
            **self._fields,
        }


def for_page(progress: Mapping[str, Any], began: float) -> StreamBatch:
    operators = progress["stateOperators"]
    return StreamBatch(
        id=progress["batchId"],
        started=began,
        seconds=progress["batchDuration"] / 1000,
        rows=progress["numInputRows"],
        rows_per_second=progress["inputRowsPerSecond"],
        state_rows=sum(one["numRowsTotal"] for one in operators) if operators else None,
        state_bytes=sum(one["memoryUsedBytes"] for one in operators) if operators else None,
    )


def time_text(milliseconds: int) -> str:
    most = (datetime.datetime.max - _EPOCH).days * 86_400_000
    least = (datetime.datetime.min - _EPOCH).days * 86_400_000
    instant = _EPOCH + datetime.timedelta(milliseconds=min(max(milliseconds, least), most))
    return instant.isoformat(timespec="milliseconds") + "Z"


def _event_times(run: "Execution", batch: "RunningBatch | None") -> dict[str, str]:
    if not run.query.watermarks:
        return {}
    times = {"watermark": (batch.watermark if batch else run.watermark) or 0}
    if seen := next(filter(None, batch.event_times.values()), None) if batch else None:
        mean = sum(one.total for one in seen) / sum(one.present for one in seen)
        found = {
            "avg": mean,
            "max": max(one.most for one in seen),
            "min": min(one.least for one in seen),
        }
        times = {name: int(value // MICROS_PER_MILLI) for name, value in found.items()} | times
    return {name: time_text(value) for name, value in times.items()}


def _operators(run: "Execution", batch: "RunningBatch | None") -> list[dict[str, Any]]:
    described = []
    for operator in run.query.operators:
        stores = [run.stores[table.number] for table in operator.tables]
        partitions = max(store.partitions for store in stores)
        described.append(
            {
                "operatorName": operator.name,
                "numRowsTotal": sum(store.rows for store in stores),
                "numRowsUpdated": sum(store.updated for store in stores),
                "numRowsRemoved": sum(store.removed for store in stores),
                # Rows are updated, removed and stored by one job, so its time is given once.
                "allUpdatesTimeMs": round(1000 * sum(store.seconds for store in stores)),
                "allRemovalsTimeMs": 0,
                "commitTimeMs": 0,
                "memoryUsedBytes": sum(store.size for store in stores),
                "numRowsDroppedByWatermark": batch.late[operator.tables[0].number] if batch else 0,
                "numShufflePartitions": partitions,
                "numStateStoreInstances": partitions * len(stores),
                "customMetrics": {},
            }
        )
    return described
