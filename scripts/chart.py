"""Draw docs/images/benchmarks.svg from the tables of docs/benchmarks.md."""

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
CHART = DOCS / "images" / "benchmarks.svg"

# Each group's title, and for each bar its label, its section and its row. With no row, the
# section's table has a row for each engine.
GROUPS: dict[str, list[tuple[str, str, str | None]]] = {
    "SQL": [
        ("TPC-H, 22 queries", "TPC-H", None),
        ("TPC-DS, 99 queries", "TPC-DS", None),
    ],
    "RDDs": [
        ("Word count", "RDD jobs", "Word count"),
        ("Filter", "RDD jobs", "Filter"),
        ("groupByKey", "RDD jobs", "groupByKey"),
        ("join", "RDD jobs", "join"),
        ("sortBy", "RDD jobs", "sortBy"),
        ("PageRank", "RDD jobs", "PageRank"),
        ("Start to first result", "Start-up", "parallelize, map and sum"),
    ],
    "Python in queries": [
        ("udf of text", "UDFs", "udf of text"),
        ("applyInPandas", "UDFs", "applyInPandas"),
    ],
    "Models": [
        ("Logistic regression", "Models", "Logistic regression"),
        ("KMeans", "Models", "KMeans"),
        ("Random forest", "Models", "Random forest"),
    ],
    "Files": [
        ("Read CSV", "Files", "Read CSV with a schema"),
        ("Read JSON", "Files", "Read JSON with a schema"),
        ("Write Parquet", "Files", "Write Parquet"),
        ("Read 10,000 small files", "Files", "Read 10,000 CSV files of 20 rows"),
    ],
}

WIDTH, ROW, TOP = 780, 22, 62
BARS_START, BARS_WIDTH = 200, 360
INK, FAINT, BAR = "#1f2328", "#656d76", "#2f6fb5"

Cells = dict[tuple[str, str, str], str]


def read_cells(page: str) -> Cells:
    """Every table's cells, by section, row and column. The first of a name counts."""
    cells: Cells = {}
    for section, body in re.findall(r"(?ms)^## (.*?)$(.*?)(?=^## |\Z)", page):
        for table in re.findall(r"(?m)(?:^\|.*\n)+", body):
            lines = re.sub(r"[`*]", "", table).splitlines()
            header, _, *rows = ([one.strip() for one in line.split("|")[1:-1]] for line in lines)
            for row in rows:
                for column, cell in zip(header, row):
                    cells.setdefault((section, row[0], column), cell)
    return cells


def figures(cells: Cells, section: str, row: str | None) -> list[str]:
    """PySpark's seconds, rayrdd's, and their ratio."""
    wanted = [("PySpark", "Total, s"), ("rayrdd", "Total, s"), ("PySpark", "Over rayrdd's")]
    if row:
        wanted = [(row, "PySpark, s"), (row, "rayrdd, s"), (row, "Ratio")]
    for name, column in wanted:
        if not cells.get((section, name, column)):
            raise SystemExit(f"In benchmarks.md, {section!r} has no row {name!r} with {column!r}.")
    return [cells[section, name, column] for name, column in wanted]


def text(x: float, y: float, words: str, style: str = "", colour: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y}" fill="{colour}" {style}>{escape(words)}</text>'


def draw() -> str:
    cells = read_cells((DOCS / "benchmarks.md").read_text())
    found = {label: figures(cells, *place) for bars in GROUPS.values() for label, *place in bars}
    ratios = {label: float(ratio.removesuffix("x")) for label, (*_, ratio) in found.items()}
    scale = BARS_WIDTH / max(ratios.values())
    right, bold, columns = 'text-anchor="end"', 'font-weight="600"', (WIDTH - 100, WIDTH - 20)
    parts = [text(20, 30, "How many times as fast as PySpark", f'{bold} font-size="17"')]
    parts += [text(x, TOP, f"{n}, s", right, FAINT) for x, n in zip(columns, ("PySpark", "rayrdd"))]
    y = TOP
    for title, bars in GROUPS.items():
        parts.append(text(20, y, title, bold))
        for label, _, _ in bars:
            y += ROW
            length = ratios[label] * scale
            parts += [
                text(32, y, label),
                f'<path d="M{BARS_START} {y - 12}h{length:.1f}v15H{BARS_START}z" fill="{BAR}"/>',
                text(BARS_START + max(length, scale) + 6, y, found[label][2], bold),
                *(text(x, y, time, right, FAINT) for x, time in zip(columns, found[label])),
            ]
        y += ROW + 8
    level = BARS_START + scale
    parts += [
        f'<path d="M{level:.1f} {TOP + 4}V{y - ROW}" stroke="{INK}" stroke-dasharray="3"/>',
        text(level, TOP - 2, "PySpark", 'text-anchor="middle"', FAINT),
    ]
    root = f'viewBox="0 0 {WIDTH} {y - 10}" width="{WIDTH}" font-family="sans-serif"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {root} font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    CHART.write_text(draw())
