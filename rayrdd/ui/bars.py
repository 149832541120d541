"""Progress bars, and drawing them in a terminal or a notebook."""

import html
import os
import sys
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TextIO

from rayrdd.ui.records import JobRecord
from rayrdd.ui.units import short_site, time_text

_MAX_BARS = 6
_NAME_COLUMNS = 36
_BAR_COLUMNS = range(8, 31)


class Bar(NamedTuple):
    stage: int
    name: str
    done: int
    total: int
    note: str


class Panel(NamedTuple):
    """One job's bars."""

    title: str
    link: str | None
    bars: list[Bar]


def panel_of(job: JobRecord, running: Counter[int], link: str | None) -> Panel:
    """Of a long job, the stages at work and those just before and after them."""
    latest = {attempt.stage: attempt for attempt in job.attempts}
    bars = []
    for id, stage in sorted(job.stages.items()):
        name = short_site(stage.outline.call_site)
        if attempt := latest.get(id):
            counts = (
                (running[id], "running"),
                (attempt.failed, "failed"),
                (attempt.rebuilt, "rebuilt"),
            )
            notes = [f"{count:,} {word}" for count, word in counts if count]
            notes += [time_text(attempt.seconds)] if attempt.ended else []
            bars.append(Bar(id, name, attempt.succeeded, attempt.size, ", ".join(notes)))
        elif id not in job.reused:
            bars.append(Bar(id, name, 0, stage.outline.partitions, "waiting"))
    title = f"Job {job.id}: {job.description or short_site(job.call_site)}"
    title += f" ({time_text(job.seconds)}"
    if len(bars) > _MAX_BARS:
        title += f", {sum(bar.done == bar.total for bar in bars)} of {len(bars)} stages done"
        first = next((at for at, bar in enumerate(bars) if running[bar.stage]), 0)
        first = max(min(first - 1, len(bars) - _MAX_BARS), 0)
        bars = bars[first : first + _MAX_BARS]
    return Panel(f"{title})", link, bars)


class Screen(Protocol):
    def show(self, panels: Sequence[Panel]) -> None: ...

    def clear(self) -> None: ...


def find_screen() -> Screen | None:
    if shell := notebook_shell():
        return _Notebook(shell)
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return _Terminal(sys.stderr) if is_terminal and os.environ.get("TERM") != "dumb" else None


def notebook_shell() -> Any:
    """IPython's shell, if this process is a Jupyter kernel."""
    shell = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


class _Terminal:
    """Draws below the cursor and puts it back, so that nothing the program printed is erased."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._strokes = "█░" if stream.encoding.lower().startswith("utf") else "#-"

    def show(self, panels: Sequence[Panel]) -> None:
        columns, rows = os.get_terminal_size(self._stream.fileno())
        lines = _as_lines(panels, (columns or 80) - 1, max((rows or 24) - 2, 1), self._strokes)
        make_room = "\x1b[K" + "\x1bD" * len(lines) + f"\x1b[{len(lines)}A"
        # Wrapping is turned off, because some characters take two columns.
        drawing = "\x1b[?7l" + "".join(f"\r\n{line}\x1b[K" for line in lines) + "\x1b[J\x1b[?7h"
        self._write(f"{make_room}\x1b7{drawing}\x1b8")

    def clear(self) -> None:
        self._write("\x1b[J")

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


def _as_lines(panels: Sequence[Panel], columns: int, rows: int, strokes: str) -> list[str]:
    """Where there is too little room, the names go first, then the notes, and then the bars."""
    bars = [bar for panel in panels for bar in panel.bars]
    label = max((len(f"  Stage {bar.stage}") for bar in bars), default=0)
    count = max((len(f"{bar.total:,}") for bar in bars), default=0)
    note = max([len("99 running"), *(len(bar.note) for bar in bars)])
    room = columns - label - (2 * count + 1) - note - 4
    name = min(max((len(bar.name) for bar in bars), default=0), _NAME_COLUMNS)
    name = name if room - name - 2 >= _BAR_COLUMNS[0] else 0
    width = min(max(room - name - 2, _BAR_COLUMNS[0]), _BAR_COLUMNS[-1])
    width = max(min(width, room + note + 1), 0)
    lines = []
    for title, link, some in panels:
        has_room = link and len(title) + 2 + len(link) <= columns
        lines.append(f"{title}  {link}" if has_room else title)
        for bar in some:
            filled = width * bar.done // max(bar.total, 1)
            line = f"  Stage {bar.stage}".ljust(label)
            line += f"  {bar.name[:name]:{name}}" if name else ""
            line += f" {strokes[0] * filled}{strokes[1] * (width - filled)}"
            line += f" {bar.done:{count},}/{bar.total:<{count},}"
            lines.append(line + f"  {bar.note}" * (len(line) + 2 + len(bar.note) <= columns))
    if len(lines) > rows > 1:
        lines[rows - 1] = f"and {len(lines) - rows + 1} more lines"
    # A description is the user's text, and must not move the cursor.
    return ["".join(c if c.isprintable() else " " for c in one[:columns]) for one in lines[:rows]]


class _Notebook:
    """One output of the running cell, which is updated in place. It needs no widgets."""

    def __init__(self, shell: Any) -> None:
        self._publisher = shell.display_pub
        self._id = uuid.uuid4().hex
        self._is_shown = False

    def show(self, panels: Sequence[Panel]) -> None:
        self._publish({"text/html": "".join(map(_as_html, panels))})

    def clear(self) -> None:
        self._publish({"text/plain": ""})

    def _publish(self, data: dict[str, str]) -> None:
        self._publisher.publish(data, transient={"display_id": self._id}, update=self._is_shown)
        self._is_shown = True


def _as_html(panel: Panel) -> str:
    link = f' <a href="{panel.link}" target="_blank">Job page</a>' if panel.link else ""
    rows = "".join(
        f'<tr><td>Stage {bar.stage}</td><td style="text-align: left">{html.escape(bar.name)}</td>'
        f'<td><progress value="{bar.done}" max="{max(bar.total, 1)}"></progress></td>'
        f'<td>{bar.done:,}/{bar.total:,}</td><td style="text-align: left">{bar.note}</td></tr>'
        for bar in panel.bars
    )
    return f"<div><b>{html.escape(panel.title)}</b>{link}<table>{rows}</table></div>"
