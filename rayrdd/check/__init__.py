"""`rayrdd check`: what in a PySpark code base rayrdd lacks, found without running any of it.

Nothing here lists what is supported. `product` looks at rayrdd's real modules, signatures and
marks, and `sql` asks its parser and analyzer.
"""

from collections.abc import Sequence
from pathlib import Path

from rayrdd.aliasing import replace_pyspark
from rayrdd.check import files, sql
from rayrdd.check.findings import Report
from rayrdd.check.program import Program
from rayrdd_dataframe.settings import Settings, compiling


def run_check(paths: Sequence[Path]) -> int:
    """Print the findings, and give the exit status."""
    report = Report()
    code = {path: files.read(path, report) for path in files.find(paths, report)}
    replace_pyspark()
    with compiling(Settings()):
        Program(code, report).check()
        for units in code.values():
            for unit in units:
                if unit.tree is None:
                    sql.check_script(unit, report)
    findings = report.findings()
    for finding in findings:
        print(finding)
    affected = len({finding.place.path for finding in findings})
    print(f"Files read: {len(code)}. Findings: {len(findings)}. Files with findings: {affected}.")
    return 1 if findings else 0
