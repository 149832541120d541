"""The manual: its examples run, its links lead somewhere, and its chart shows its figures."""

import os
import re
import runpy
from pathlib import Path

from support import RAYRDD, ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_examples_run_and_print_what_is_shown(tmp_path):
    for name in ("README.md", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    path = os.pathsep.join([str(Path(RAYRDD[0]).parent), os.environ["PATH"]])
    command = [*RAYRDD, "submit", ROOT / "tests" / "docs_examples.py", *PAGES]
    printed = run(*command, cwd=tmp_path, env=os.environ | {"PATH": path}).stdout
    blocks = sum(
        len(re.findall(r'(?m)^```\w+(?: title="(?!output).*)?$', one.read_text())) for one in PAGES
    )
    assert printed == f"{blocks} passed\n", printed


def test_links_lead_to_files_and_headings():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def test_the_chart_is_of_the_present_figures():
    script = runpy.run_path(str(ROOT / "scripts" / "chart.py"))
    assert script["CHART"].read_text() == script["draw"](), "run python scripts/chart.py"
