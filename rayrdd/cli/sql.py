"""`rayrdd sql`: statements from an option, a file or a prompt."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from rayrdd.errors import PySparkException
from rayrdd.sql import SparkSession
from rayrdd_dataframe.parser import split_statements

# A prompt shows this many rows of a result; `-e` and `-f` print them all.
_PROMPT_ROWS = 100


def run_sql(text: str | None, file: str | None) -> int:
    """Without a terminal, the first error ends the run, with status 1."""
    is_prompt = text is None and file is None and sys.stdin.isatty()
    if file is not None:
        text = Path(file).read_text("utf-8-sig")
    spark = SparkSession.builder.appName("rayrdd sql").getOrCreate()
    for entry in _typed() if is_prompt else [sys.stdin.read() if text is None else text]:
        try:
            for statement in split_statements(entry):
                result = spark.sql(statement)
                if result.columns:
                    result.show(_PROMPT_ROWS if is_prompt else sys.maxsize // 2, truncate=False)
        except (PySparkException, KeyboardInterrupt) as error:
            print(str(error) or "Interrupted.", file=sys.stderr)
            if not is_prompt:
                return 1
    return 0


def _typed() -> Iterator[str]:
    """What is typed, up to each line that ends in a semicolon."""
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (Importing it gives the prompt its history.)
    lines: list[str] = []
    while True:
        try:
            lines.append(input("   > " if lines else "sql> "))
        except EOFError:
            return
        except KeyboardInterrupt:
            print()
            lines = []
            continue
        if lines[-1].rstrip().endswith(";"):
            entry, lines = "\n".join(lines), []
            if entry.strip().lower() in ("exit;", "quit;"):
                return
            yield entry
