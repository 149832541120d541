"""The text that `DataFrame.show` prints, and the table that a notebook shows."""

import re
from html.entities import codepoint2name

from rayrdd_dataframe.types.spelling import escape_controls

_MIN_WIDTH = 3
# What Spark counts as two columns wide, which is not quite what Unicode does.
_WIDE = re.compile(
    "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f"
    "\uff00-\uff60\uffe0-\uffe6\U00010000-\U0010ffff]"
)
_ENTITIES = {code: f"&{name};" for code, name in codepoint2name.items()}


def show_string(
    names: list[str], rows: list[list[str]], num_rows: int, truncate: int, vertical: bool
) -> str:
    """Lay out formatted cells for `print`. A row beyond `num_rows` signals that more exist."""
    header, body, note = _shown(names, rows, num_rows, truncate)
    if vertical and not body:
        return "(0 rows)"
    lines = _records(header, body) if vertical else _grid(header, body, align_right=truncate > 0)
    return "".join(line + "\n" for line in lines) + note


def show_html(names: list[str], rows: list[list[str]], num_rows: int, truncate: int) -> str:
    """As `show_string`, as an HTML table."""
    header, body, note = _shown(names, rows, num_rows, truncate)
    lines = [_html_row("th", header), *(_html_row("td", row) for row in body)]
    return "\n".join(["<table border='1'>", *lines, "</table>", *filter(None, [note]), ""])


def _shown(
    names: list[str], rows: list[list[str]], num_rows: int, truncate: int
) -> tuple[list[str], list[list[str]], str]:
    """The header, the body, and the note on rows that are left out."""
    num_rows = max(num_rows, 0)
    body = [[_shorten(escape_controls(cell), truncate) for cell in row] for row in rows[:num_rows]]
    note = f"only showing top {num_rows} {'row' if num_rows == 1 else 'rows'}"
    return list(map(escape_controls, names)), body, note if len(rows) > num_rows else ""


def _html_row(tag: str, cells: list[str]) -> str:
    inner = f"</{tag}><{tag}>".join(cell.translate(_ENTITIES) for cell in cells)
    return f"<tr><{tag}>{inner}</{tag}></tr>"


def _grid(header: list[str], body: list[list[str]], align_right: bool) -> list[str]:
    widths = [_column_width(list(column)) for column in zip(header, *body)]
    rule = "+" + "+".join("-" * width for width in widths) + "+"
    title, *lines = (
        "|" + "|".join(_pad(cell, width, align_right) for cell, width in zip(row, widths)) + "|"
        for row in (header, *body)
    )
    return [rule, title, rule, *lines, rule]


def _records(header: list[str], body: list[list[str]]) -> list[str]:
    name_width = _column_width(header)
    value_width = _column_width([cell for row in body for cell in row])
    lines = []
    for index, row in enumerate(body):
        lines.append(f"-RECORD {index}".ljust(name_width + value_width + 5, "-"))
        for name, cell in zip(header, row):
            lines.append(f" {_pad(name, name_width)} | {_pad(cell, value_width)} ")
    return lines


def _shorten(cell: str, limit: int) -> str:
    # Spark counts UTF-16 units, and prints half of a pair as a question mark.
    units = cell.encode("utf-16-le", "replace")
    if limit <= 0 or len(units) <= 2 * limit:
        return cell
    kept, ending = (limit, "") if limit < 4 else (limit - 3, "...")
    start = units[: 2 * kept].decode("utf-16-le", "surrogatepass")
    return start.encode("utf-8", "replace").decode() + ending


def _width(text: str) -> int:
    return len(text) + len(_WIDE.findall(text))


def _column_width(cells: list[str]) -> int:
    return max([_MIN_WIDTH, *map(_width, cells)])


def _pad(text: str, width: int, align_right: bool = False) -> str:
    padding = " " * (width - _width(text))
    return padding + text if align_right else text + padding
