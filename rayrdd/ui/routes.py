"""Which answer each path under /api/v1 has."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from rayrdd.ui.api import Api, Json
from rayrdd.ui.monitor import Cluster, Monitor
from rayrdd.version import SPARK_VERSION

T = TypeVar("T")
Options = dict[str, list[str]]

_CLUSTER_TOPICS = ("executors", "allexecutors", "storage")


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = status, reason


def answer(monitor: Monitor, path: Sequence[str], options: Options) -> Any:
    """`path` is the words after /api/v1, and `options` the query's."""
    options = dict(options)
    needs_cluster = any(word in _CLUSTER_TOPICS for word in path)
    cluster = monitor.cluster() if needs_cluster else Cluster([], [])
    with monitor.history.current():
        api = Api(monitor)
        found: Any
        match path:
            case ["version"]:
                found = {"spark": SPARK_VERSION}
            case ["applications"]:
                found = [api.application()]
            case ["applications", id, *rest] if id == monitor.id:
                found = of_application(api, monitor, cluster, rest, options)
            case _:
                raise _not_found(path)
    if options:
        raise Refusal(400, f"rayrdd does not support {', '.join(options)} on this path.")
    return found


def of_application(
    api: Api, monitor: Monitor, cluster: Cluster, path: Sequence[str], options: Options
) -> Any:
    """It takes the options that it obeys out of `options`."""
    history = monitor.history
    match path:
        case []:
            return api.application()
        case ["jobs"]:
            return _of_status([api.job(job) for job in _newest_first(history.jobs)], options)
        case ["jobs", id]:
            return api.job(_find(history.jobs, id, "job"))
        case ["jobs", id, "stages"]:
            return api.stages_of(_find(history.jobs, id, "job"))
        case ["stages"]:
            stages = _newest_first(history.stages)
            return _of_status([run for one in stages for run in api.attempts(one)], options)
        case ["stages", id]:
            return api.attempts(_find(history.stages, id, "stage"), tasks=True)
        case ["stages", id, number, *rest] if rest in ([], ["taskList"]):
            runs = api.attempts(_find(history.stages, id, "stage"), tasks=True)
            run = _find({one["attemptId"]: one for one in runs}, number, "attempt")
            tasks = list(run.get("tasks", {}).values())
            return _page(_of_status(tasks, options), options, 20) if rest else run
        case ["sql"]:
            details = options.pop("details", ["true"]) != ["false"]
            queries = _page(list(history.queries.values()), options, len(history.queries))
            return [api.query(query, details=details) for query in queries]
        case ["sql", id]:
            return api.query(_find(history.queries, id, "query"), details=True)
        case ["streams"]:
            return [api.stream(one, details=False) for one in _newest_first(history.streams)]
        case ["streams", id]:
            return api.stream(_find(history.streams, id, "stream"), details=True)
        case ["storage", "rdd"]:
            return [api.cached(dataset) for dataset in cluster.cached]
        case ["storage", "rdd", id]:
            return api.cached(_find({one.id: one for one in cluster.cached}, id, "rdd"))
        case ["executors" | "allexecutors" as which]:
            return api.executors(cluster, lost_too=which == "allexecutors")
        case ["environment"]:
            return api.environment()
    raise _not_found(path)


def _newest_first(records: Mapping[int, T]) -> list[T]:
    return [records[id] for id in sorted(records, reverse=True)]


def _find(records: Mapping[int, T], id: str, kind: str) -> T:
    if not id.isdecimal() or len(id) > 18 or int(id) not in records:
        raise Refusal(404, f"There is no {kind} {id}, or it has been forgotten.")
    return records[int(id)]


def _of_status(entries: list[Json], options: Options) -> list[Json]:
    wanted = [status.upper() for status in options.pop("status", [])]
    return [entry for entry in entries if not wanted or entry["status"] in wanted]


def _page(entries: list[T], options: Options, length: int) -> list[T]:
    numbers = [options.pop("offset", ["0"])[0], options.pop("length", [str(length)])[0]]
    if not all(number.isdecimal() and len(number) < 18 for number in numbers):
        raise Refusal(400, "offset and length must be whole numbers.")
    return entries[int(numbers[0]) :][: int(numbers[1])]


def _not_found(path: Sequence[str]) -> Refusal:
    return Refusal(404, f"rayrdd has nothing at {'/'.join(path)}.")
