"""Runs the examples of the pages that it is given, in one session, and prints what went wrong.

- A `python` or `sql` block is run. A page's blocks share their variables, and start with `sc`,
  `spark` and `df`. A comment after a `print` is what it prints.
- Of an `sh` block, the lines that start with `rayrdd` are run.
- A block titled "output" is what the one before it prints.
- A block that is titled with a file's name is saved as that file.
- A block with a URL, or titled "needs ...", needs a server. Python is then checked, and not run.
"""

import contextlib
import io
import re
import subprocess
import sys
import traceback
from pathlib import Path

from rayrdd.check import run_check
from rayrdd.sql import SparkSession
from rayrdd_dataframe.parser import split_statements

BLOCK = re.compile(
    r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```\n(?:\n```text title="output"\n(.*?)^```\n)?',
    re.MULTILINE | re.DOTALL,
)
PRINTED = re.compile(r"(?m)^ *print\(.*\)  # (.*)$")
ABSOLUTE_PATH = re.compile(r"""["'`]/\w""")


def make_inputs(spark):
    """The files that examples read without making them."""
    Path("export.csv").write_text("Prices\nday;price\n31.01.2024;3,75\n")
    Path("job.py").write_text("import pyspark\nprint(pyspark.SparkContext().range(3).sum())\n")
    Path("dirty.csv").write_text("1,a\nx,b\n")
    frame = spark.createDataFrame(
        [(1, 2026, "mon"), (2, 2027, "tue")], "id int, year int, day string"
    )
    frame.write.format("avro").save("events")
    return frame


def run(language, title, code, shown, variables):
    if title.startswith("needs") or "://" in code:
        if language == "python":
            Path("unrun.py").write_text(code)
            assert run_check([Path("unrun.py")]) == 0, sys.stdout.getvalue()
    elif title:
        Path(title).write_text(code)
    elif language == "sh":
        for line in re.findall(r"(?m)^rayrdd .*", code):
            done = subprocess.run(line, shell=True, capture_output=True, text=True)
            assert shown or done.returncode == 0, done.stderr
            print(done.stdout, end="")
    elif language in ("python", "sql"):
        assert not ABSOLUTE_PATH.search(code), "an example must stay in the current folder"
        if language == "python":
            exec(code, variables)
        else:
            for statement in split_statements(code):
                variables["spark"].sql(statement).collect()
        for line in PRINTED.findall(code):
            assert line in sys.stdout.getvalue().splitlines(), sys.stdout.getvalue()
    assert not shown or sys.stdout.getvalue().rstrip() == shown.rstrip(), sys.stdout.getvalue()


def main(pages):
    spark = SparkSession.builder.getOrCreate()
    frame, passed = make_inputs(spark), 0
    for page in pages:
        variables = {"SparkSession": SparkSession, "spark": spark, "sc": spark.sparkContext}
        variables["df"] = frame
        for block in BLOCK.findall(Path(page).read_text()):
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    run(*block, variables)
                passed += 1
            except Exception:
                print(f"In {page}:\n{block[2]}\n{traceback.format_exc()}")
    print(f"{passed} passed")


if __name__ == "__main__":
    main(sys.argv[1:])
