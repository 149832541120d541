"""The source of users' functions. The driver finds it, since workers may not have the file."""

import ast
import linecache
import opcode
import sysconfig
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from rayrdd.engine.tracebacks import is_own_file

Definition = ast.Lambda | ast.FunctionDef

_LIBRARY_FOLDERS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_MAX_FUNCTIONS = 512
_MAX_BYTECODE = 4096
_MAX_FILE_LINES = 20_000
_FINDERS = {"__import__", "eval", "exec", "globals"}


class Source(NamedTuple):
    text: str
    line: int

    @lru_cache(maxsize=1024)  # noqa: B019
    def tree(self) -> Definition:
        """Shared between callers. A lambda's nodes have the lines that they have in its file."""
        with warnings.catch_warnings(action="ignore"):
            node: Any = ast.parse(self.text).body[0]
        definition: Definition = getattr(node, "value", node)
        return ast.increment_lineno(definition, self.line - 1)


Sources = dict[CodeType, Source]
"""Code objects are equal by value, so a worker finds only the code that the driver checked."""


def sources_of(functions: Iterable[object]) -> Sources:
    """The sources of `functions`, and of the functions that those call by name."""
    sources: Sources = {}
    pending = list(parts_of(functions))
    seen: set[object] = set()
    while pending and len(seen) < _MAX_FUNCTIONS:
        function = pending.pop()
        if type(function) is not FunctionType or function in seen:
            continue
        seen.add(function)
        if source := _source_of(function.__code__.co_filename, function.__code__):
            sources[function.__code__] = source
            pending += parts_of(variables_of(function).values())
    return sources


def parts_of(functions: Iterable[object]) -> Iterator[object]:
    """The functions, with each `partial` taken apart."""
    for function in functions:
        if type(function) is partial:
            yield from parts_of([function.func, *function.args, *function.keywords.values()])
        else:
            yield function


def variables_of(function: FunctionType) -> dict[str, object]:
    """The globals and the variables of enclosing functions that `function` may use."""
    scope = function.__globals__
    names = (name for code in _nested(function.__code__) for name in code.co_names)
    found = {name: scope[name] for name in names if name in scope}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            found[name] = cell.cell_contents
        except ValueError:
            found.pop(name, None)
    return found


def reaches_variables(function: FunctionType) -> bool:
    """Whether `function` has a way to something that outlives its call, besides its arguments."""
    finds_more = any(
        opcode.opmap["IMPORT_NAME"] in code.co_code[::2] or _FINDERS.intersection(code.co_names)
        for code in _nested(function.__code__)
    )
    defaults = function.__defaults__ or function.__kwdefaults__
    return bool(finds_more or defaults or variables_of(function))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@lru_cache(maxsize=4096)
def _source_of(path: str, code: CodeType) -> Source | None:
    if path.startswith(_LIBRARY_FOLDERS) or is_own_file(path) or len(code.co_code) > _MAX_BYTECODE:
        return None
    lines = linecache.getlines(path)
    if len(lines) > _MAX_FILE_LINES:
        return None
    compiled, definitions = _read("".join(lines))
    # The file may have been edited since. It counts only if it still compiles to this very code.
    if code not in compiled:
        return None
    candidates = [node for node in definitions.get(code.co_firstlineno, ()) if _holds(node, code)]
    if not candidates:
        return None
    node = candidates[-1]
    names = (getattr(part, "id", None) or getattr(part, "attr", "") for part in ast.walk(node))
    if any(name.startswith("__") for name in names):
        return None  # Inside a class, such a name means another.
    if any(isinstance(part, ast.Global | ast.Nonlocal) for part in ast.walk(node)):
        return None
    if isinstance(node, ast.FunctionDef):
        return Source(ast.unparse(node), node.lineno)
    # A notebook also cuts its lines at a form feed, where the compiler does not.
    encoded = "".join(lines).encode().splitlines(keepends=True)[node.lineno - 1 : node.end_lineno]
    encoded[-1] = encoded[-1][: node.end_col_offset]
    return Source(f"({b''.join(encoded)[node.col_offset :].decode()})", node.lineno)


@lru_cache(maxsize=16)
def _read(text: str) -> tuple[set[CodeType], dict[int, list[Definition]]]:
    """A file's code objects, and its definitions by first line, with the outer ones first."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(tree, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return set(), {}
    definitions: dict[int, list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            definitions.setdefault(first, []).append(node)
    return set(_nested(module)), definitions


def _holds(node: Definition, code: CodeType) -> bool:
    """Whether `code` lies in this definition, of all those that start on its first line."""
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name
    body: Any = node.body
    spans: list[Any] = [span for span in code.co_positions() if span[3]]
    return bool(code.co_name == "<lambda>" and spans) and all(
        (body.lineno, body.col_offset) <= (line, column)
        and (end_line, end_column) <= (body.end_lineno, body.end_col_offset)
        for line, end_line, column, end_column in spans
    )
