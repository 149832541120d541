"""Keeping commits that are under way, or were killed, from the eyes of readers.

A remote commit cannot swap folders. It first stores a plan in its target, which names the files
that it adds and those that it retires. Until an empty `.done` file joins the plan, readers pass
over the added files; from then on, over the retired ones. The plan is removed last. Commits take
`turns`, so a plan that a commit finds is a killed one's.
"""

import json
import os
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rayrdd_storage import filesystems, journal, sink_log, turns
from rayrdd_storage.filesystems import discard, is_local, open_file
from rayrdd_storage.systems.base import Entry

_PREFIX = "_rayrdd-commit-"
_PLAN, _DONE = ".plan", ".done"


def exchange(
    target: str, added: Sequence[tuple[str, str]], retired: Sequence[Entry], turn: turns.Turn
) -> None:
    """Give staged files their paths under the remote `target`, and remove others, as one step."""
    system = filesystems.system(target)
    record = f"{target}/{_PREFIX}{uuid.uuid4().hex}"
    new = [path for _, path in added]
    old = [entry.path for entry in retired if not entry.is_folder]
    # The plans of killed commits go after the files that they hide.
    plans = sorted((path for path in old if _is_record(path)), reverse=True)

    def each(act: Callable[..., None], arguments: Iterable[Any]) -> None:
        with ThreadPoolExecutor(system.width) as pool:
            list(pool.map(act, arguments))

    def place(move: tuple[str, str]) -> None:
        turn.check()
        system.place(*move)

    for folder in sorted({target, *map(os.path.dirname, new)}):
        system.make_folder(folder)
    with open_file(record + _PLAN, "wb") as file:
        names = [[path[len(target) :] for path in paths] for paths in (new, old)]
        file.write(json.dumps({"added": names[0], "retired": names[1]}).encode())
    try:
        each(place, added)
        turn.check()
    except Exception:
        each(discard, new)
        discard(record + _PLAN)
        raise
    open_file(record + _DONE, "wb").close()
    each(discard, {*old} - {*plans})
    for path in [*plans, record + _PLAN, record + _DONE]:
        discard(path)
    for entry in reversed(retired):
        is_empty = entry.is_folder and not system.children(entry.path) and system.info(entry.path)
        if is_empty and turn.is_held:
            system.remove_folder(entry.path)


def settled(folder: str, enter: Callable[[str], bool] | None = None) -> list[Entry]:
    """What is in `folder`, and in the subfolders that pass `enter`, once the local commits that
    the listing meets have ended or been undone.
    """
    system = filesystems.system(folder)

    def listed() -> list[Entry]:
        return list(system.descendants(folder, enter)) if enter else sorted(system.children(folder))

    entries = listed()
    met = [one.path for one in entries if is_local(folder) and one.name.startswith(journal.PREFIX)]
    for path in met:
        journal.resolve(path)
    return listed() if met else entries


class CommittedView:
    """The file systems as one listing should see them."""

    def __init__(self) -> None:
        self._visited: set[str] = set()
        self._hidden: set[str] = set()
        self._withheld: str | None = None

    def settle(self, path: str) -> None:
        """Undo any killed commit to a local path, or to a folder above it."""
        if not is_local(path) or "\0" in path:
            return
        folder = os.path.dirname(path)
        for place in [path] if folder in self._visited and os.path.isfile(path) else [folder, path]:
            if place not in self._visited:
                for one in _upwards(os.path.realpath(place)):
                    if one not in self._visited:
                        journal.recover(one)
                        self._visited.add(one)
                self._visited.add(place)

    def shows(self, match: Entry) -> bool:
        """Whether something that a glob has found counts."""
        if not (match.is_folder or is_local(match.path)):
            self._visit(os.path.dirname(match.path))
        return self._counts(match)

    def contents(self, folder: str, is_visible: Callable[[str], bool], deep: bool) -> list[Entry]:
        """What is in `folder`, by name; if `deep`, each subfolder is followed by its own."""
        entries = settled(folder, is_visible if deep else None)
        tables = [os.path.dirname(one.path) for one in entries if one.name == sink_log.FOLDER]
        if logs := {
            table: sink_log.SinkLog(table).names() for table in tables or _logged_above(folder)
        }:
            # Listed again after the logs, so that no batch is seen in part.
            entries = [
                one
                for one in settled(folder, is_visible if deep else None)
                if _is_logged(one, logs)
            ]
        if not is_local(folder):
            self._read_plans(entries)
            self._visit_table_above(folder)
        return [entry for entry in entries if is_visible(entry.name) and self._counts(entry)]

    def check_found(self, files: Sequence[object]) -> None:
        """A first write that was killed must not read as an empty table."""
        if self._withheld and not files:
            raise FileNotFoundError(f"The write to {self._withheld} has not finished")

    def _counts(self, entry: Entry) -> bool:
        return entry.path not in self._hidden

    def _visit(self, folder: str) -> None:
        if folder not in self._visited:
            self._visited.add(folder)
            self._read_plans(filesystems.system(folder).children(folder))
            self._visit_table_above(folder)

    def _visit_table_above(self, folder: str) -> None:
        if "=" in os.path.basename(folder):
            self._visit(os.path.dirname(folder))

    def _read_plans(self, entries: Sequence[Entry]) -> None:
        for claim in filter(turns.is_claim, entries):
            self._withheld = os.path.dirname(claim.path)
        records = {entry.path for entry in entries if _is_record(entry.path)}
        for path in (one for one in records if one.endswith(_PLAN)):
            try:
                with open_file(path) as file:
                    plan = json.load(file)
            except json.JSONDecodeError:  # No file is added before the plan is whole.
                continue
            except FileNotFoundError:
                raise OSError(
                    f"{os.path.dirname(path)} changed while it was being listed. Read it again"
                ) from None
            target = os.path.dirname(path)
            is_done = path.removesuffix(_PLAN) + _DONE in records
            self._hidden.update(target + name for name in plan["retired" if is_done else "added"])
            if not is_done:
                self._withheld = target


def _logged_above(folder: str) -> list[str]:
    """The stream's table that `folder` is a partition of, if there is one."""
    table = folder
    while "=" in os.path.basename(table):
        if sink_log.SinkLog(table := os.path.dirname(table)).exists():
            return [table]
    return []


def _is_logged(entry: Entry, logs: Mapping[str, Collection[str]]) -> bool:
    own = (names for table, names in logs.items() if entry.path.startswith(f"{table}/"))
    return entry.is_folder or all(entry.name in names for names in own)


def _upwards(path: str) -> Iterator[str]:
    while path != (above := os.path.dirname(path)):
        yield path
        path = above


def _is_record(path: str) -> bool:
    return os.path.basename(path).startswith(_PREFIX)
