"""Finding a code base's files, and reading them as units of Python or SQL."""

import ast
import json
import os
import re
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from rayrdd.check.findings import Place, Report, Unit

MAX_CHARACTERS = 10_000_000

_SUFFIXES = (".py", ".ipynb", ".sql")
_INSTALLED = ("site-packages", "node_modules")
_SIGNS_OF_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_SQL_CELL = re.compile(r"\A\s*%%?(?:spark)?sql\b(?:[ \t]+-.*)?")
_CELL_MAGIC = re.compile(r"\s*%(?:%(?!time|capture|pyspark)|(?:md|sh|scala|r)\b)")
# IPython's own lines: `%magic`, `!command`, either of them assigned, and `name?`.
_LINE_MAGIC = re.compile(r"(?m)^([ \t]*)(?:(?:\w+ *= *)?[%!].*|\?*[\w.]+\?+[ \t]*)$")


def find(paths: Sequence[Path], report: Report) -> Iterator[Path]:
    """The files that are named, and those in the folders, apart from hidden and installed ones."""

    def note(error: OSError) -> None:
        report.add_at(Place(Path(error.filename)), f"Cannot be read: {error.strerror}.")

    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        for folder, inner, names in os.walk(path, onerror=note):
            inner[:] = sorted(name for name in inner if not _is_foreign(Path(folder, name)))
            wanted = (one for one in names if one.endswith(_SUFFIXES) and not one.startswith("."))
            yield from (Path(folder, name) for name in sorted(wanted))


def read(path: Path, report: Report) -> list[Unit]:
    try:
        if path.exists() and not path.is_file():
            raise ValueError("it is not a regular file")
        if path.suffix == ".ipynb":
            return list(_cells(path, report))
        is_sql = path.suffix == ".sql"
        with open(path, encoding="utf-8-sig") if is_sql else tokenize.open(path) as file:
            text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"it is longer than {MAX_CHARACTERS:,} characters")
    except OSError as error:
        report.add_at(Place(path), f"Cannot be read: {error.strerror}.")
    except (SyntaxError, ValueError, RecursionError) as error:
        report.add_at(Place(path), f"Cannot be read: {error}.")
    else:
        place = Place(path)
        return [Unit(place, text.split("\n"))] if is_sql else _python(place, [text], report)
    return []


def _is_foreign(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / sign) for sign in _SIGNS_OF_ENVIRONMENT)
    return is_environment or folder.name.startswith(".") or folder.name in _INSTALLED


def _cells(path: Path, report: Report) -> Iterator[Unit]:
    match json.loads(path.read_bytes()):
        case {"metadata": {"kernelspec": {"language": str(name)}}} if name.lower() != "python":
            return
        case {"cells": list(cells)}:
            pass
        case _:
            raise ValueError("it is not a notebook of Jupyter's format 4")
    for number, cell in enumerate(cells, 1):
        match cell:
            case {"cell_type": "code", "source": str(source) | list(source)}:
                text = re.sub(r"\r\n?", "\n", "".join(map(str, source)))
                if _SQL_CELL.match(text):
                    yield Unit(Place(path, number), _SQL_CELL.sub("", text).split("\n"))
                elif not _CELL_MAGIC.match(text):
                    readings = [text, _LINE_MAGIC.sub(r"\1pass", text)]
                    yield from _python(Place(path, number), readings, report)


def _python(place: Place, readings: Sequence[str], report: Report) -> list[Unit]:
    """The first of the readings that is Python."""
    for text in readings:
        try:
            with warnings.catch_warnings(action="ignore"):
                return [Unit(place, text.split("\n"), ast.parse(text))]
        except SyntaxError as error:
            line, reason = error.lineno or 0, error.msg
        except ValueError as error:
            line, reason = 0, str(error)
        except (RecursionError, MemoryError):
            line, reason = 0, "it nests too deeply"
    report.add_at(place._replace(line=line), f"Cannot be parsed as Python: {reason}.")
    return []
