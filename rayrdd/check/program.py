"""A code base as a whole: its modules, and the calls between them."""

import ast
import contextlib
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rayrdd.check.calls import Arguments
from rayrdd.check.findings import Report, Unit
from rayrdd.check.frame import Frame
from rayrdd.check.values import (
    OwnFunction,
    OwnModule,
    Scope,
    Value,
)

# A function is followed again for each new set of arguments, up to this many.
_MAX_RUNS = 200


class Program:
    """The code base: its modules, each followed once, and its functions, followed at each call."""

    def __init__(self, code: Mapping[Path, Sequence[Unit]], report: Report) -> None:
        self.report = report
        #: Those that nothing is seen to call are followed at the end, with unknown arguments.
        self.functions: deque[OwnFunction] = deque()
        self._code = code
        self._files = {_stem(path): path for path in code if path.suffix == ".py"}
        self._stems = {one for stem in self._files for one in (stem, *stem.parents)}
        self._scopes: dict[Path, Scope] = {}
        self._results: dict[ast.AST, dict[object, Value]] = {}
        self._running: set[ast.AST] = set()

    def check(self) -> None:
        for path in self._code:
            self._follow(path)
        while self.functions:
            if (function := self.functions.popleft()).node not in self._results:
                with self._within_depth(function.unit):
                    self.call(function, Arguments())

    def find(self, name: str, origin: Path, level: int) -> OwnModule | None:
        """The module that an import in the file `origin` means, if it is of the code base."""
        folders = list(Path(os.path.abspath(origin)).parents)
        roots = folders[level - 1 : level] if level else folders + [one / "src" for one in folders]
        stems = (root.joinpath(*name.split(".")) for root in roots)
        return next((OwnModule(stem) for stem in stems if stem in self._stems), None)

    def scope_of(self, module: OwnModule) -> Scope:
        path = self._files.get(module.stem)
        return self._follow(path) if path else Scope()

    def member(self, module: OwnModule, name: str) -> Value:
        inner = module.stem / name
        return self.scope_of(module).get(name) or (
            OwnModule(inner) if inner in self._stems else None
        )

    def call(self, function: OwnFunction, arguments: Arguments) -> Value:
        results = self._results.setdefault(function.node, {})
        key = (function, *arguments.positional, *arguments.named.items())
        if key not in results and function.node not in self._running and len(results) < _MAX_RUNS:
            self._running.add(function.node)
            try:
                frame = Frame(self, function.unit, Scope([function.closure]))
                results[key] = frame.run(function, arguments)
            finally:
                self._running.remove(function.node)
        return results.get(key)

    def _follow(self, path: Path) -> Scope:
        if path not in self._scopes:
            self._scopes[path] = Scope()
            for unit in self._code[path]:
                if unit.tree:
                    with self._within_depth(unit):
                        Frame(self, unit, self._scopes[path]).visit(unit.tree)
        return self._scopes[path]

    @contextlib.contextmanager
    def _within_depth(self, unit: Unit) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            self.report.add_at(unit.place, "Cannot be followed: it nests too deeply.")


def _stem(path: Path) -> Path:
    whole = Path(os.path.abspath(path))
    return whole.parent if whole.stem == "__init__" else whole.with_suffix("")
