"""One generated loop for a chain of steps and its combiner, with simple lambdas written into it.

The loop is a generator, which also turns a `StopIteration` that escapes a user's function into an
error, where `map` would take it for the end of the data.
"""

import ast
import builtins
import copy
import operator
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

from rayrdd.core.lowering.source import Source, Sources, variables_of
from rayrdd.core.operators.steps import Combiner, Step
from rayrdd.engine.tracebacks import GENERATED_FILE, GENERATED_LINE

_ADDITION = Source("lambda a, b: a + b", GENERATED_LINE)
_NEEDS_OWN_SCOPE = ast.Lambda | ast.comprehension | ast.NamedExpr | ast.Yield | ast.YieldFrom
# Other callees could look at their caller's variables, as `eval` and `DataFrame.query` do.
_BLIND_FUNCTIONS = {
    *("abs", "bool", "divmod", "float", "hash", "int", "isinstance", "len", "list", "max", "min"),
    *("range", "round", "set", "sorted", "str", "sum", "tuple", "type"),
}
_BLIND_METHODS = {name for kind in (str, list, dict, set) for name in vars(kind)}


@dataclass
class Chain:
    """Records that have yet to pass through some steps. It can be read once."""

    records: Iterable[Any]
    steps: Sequence[Step]
    sources: Sources

    def __iter__(self) -> Iterator[Any]:
        return self._loop(["yield x"], {}, self.sources)

    def into(self, table: dict[Any, Any], combiner: Combiner) -> Generator[int, int, None]:
        """Send it a number of pairs to absorb into `table`. It answers how many it was short."""
        create, merge, sources = combiner
        first = "create(value)" if create else "value"
        lines = ["key, value = x", f"table[key] = {first}"]
        if merge:
            lines.insert(1, "held = table.get(key, table)")
            lines[-1] += " if held is table else merge(held, value)"
        lines += ["wanted -= 1", "if not wanted: wanted = yield 0"]
        names = {"table": table, "create": create, "merge": merge}
        loop = self._loop(lines, names, self.sources | sources, "wanted = yield", "yield wanted")
        next(loop)
        return loop

    def _loop(
        self,
        ending: list[str],
        names: dict[str, Any],
        sources: Sources,
        before: str = "pass",
        after: str = "pass",
    ) -> Generator[Any, Any, None]:
        lines = [before, "for x in records:"]
        for number, (kind, function) in enumerate(self.steps):
            names[f"f{number}"] = function
            lines += [line.format(f=f"f{number}") for line in kind.value]
        if lines[-1].startswith("x = ") and ending[0] == "key, value = x":
            # Python then does not build a pair only to take it apart.
            ending = [f"key, value = {lines.pop().removeprefix('x = ')}", *ending[1:]]
        # A function has one file and one set of globals, so its lambdas must all share those.
        lambdas = {name: one for name, one in names.items() if _can_inline(one, sources)}
        model = next(iter(lambdas.values()), None)
        bodies = {name: (_ADDITION, ()) for name, one in names.items() if one is operator.add}
        cells: dict[str, CellType] = {}
        for name, one in lambdas.items():
            if _home(one) == _home(model):
                free = one.__code__.co_freevars
                bodies[name] = sources[one.__code__], free
                cells |= dict(
                    zip([f".{name}.{variable}" for variable in free], one.__closure__ or ())
                )
        path = model.__code__.co_filename if model else GENERATED_FILE
        code = _compile((*lines, *ending), after, tuple(names), tuple(bodies.items()), path)
        closure = tuple(cells[name] for name in code.co_freevars)
        loop = FunctionType(code, model.__globals__ if model else {}, closure=closure)
        return loop(self.records, *names.values())  # type: ignore[no-any-return]


def _home(function: Any) -> tuple[int, str]:
    return id(function.__globals__), function.__code__.co_filename


def _can_inline(function: object, sources: Sources) -> bool:
    if type(function) is not FunctionType or not (source := sources.get(function.__code__)):
        return False
    called = _names_called(source)
    variables = variables_of(function)
    return (
        called is not None
        and not called & variables.keys()
        and variables.keys() >= set(function.__code__.co_freevars)
        and function.__builtins__ is vars(builtins)
    )


@lru_cache(maxsize=1024)
def _names_called(source: Source) -> set[str] | None:
    """The built-ins that a lambda calls, or None unless it means the same inside another frame."""
    tree = source.tree()
    signature = tree.args
    if not isinstance(tree, ast.Lambda) or signature.defaults:
        return None
    if signature.posonlyargs or signature.vararg or signature.kwonlyargs or signature.kwarg:
        return None
    called = set()
    for node in ast.walk(tree.body):
        match node:
            case ast.Call(ast.Name(name)) if name in _BLIND_FUNCTIONS:
                called.add(name)
            case ast.Call(ast.Attribute(_, name)) if name in _BLIND_METHODS:
                pass
            case _ if isinstance(node, ast.Call | _NEEDS_OWN_SCOPE):
                return None
    return called


@lru_cache(maxsize=1024)
def _compile(
    lines: Sequence[str],
    last_line: str,
    parameters: Sequence[str],
    bodies: Sequence[tuple[str, tuple[Source, Sequence[str]]]],
    path: str,
) -> CodeType:
    """No user's text is pasted in. The loop's names start with a dot, so none is also a user's."""
    text = ["def enclosing():", f" def loop(records, {', '.join(parameters)}):"]
    depth = 2
    for line in lines:
        text.append(" " * depth + line)
        depth += line.endswith(":")
    module: Any = ast.parse("\n".join([*text, f"  {last_line}"]))
    for node in ast.walk(module):
        if isinstance(node, ast.Name):
            node.id = f".{node.id}"
        elif isinstance(node, ast.arg):
            node.arg = f".{node.arg}"
        if hasattr(node, "lineno"):
            node.lineno = node.end_lineno = GENERATED_LINE  # type: ignore[attr-defined]
            node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]
    free = [f".{name}.{variable}" for name, (_, variables) in bodies for variable in variables]
    module.body[0].args.args = list(map(ast.arg, free))
    module = ast.fix_missing_locations(_Inliner(dict(bodies)).visit(module))
    code = compile(module, path, "exec", dont_inherit=True)
    for _ in ("enclosing", "loop"):
        code = next(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return code.replace(co_name="<lambda>", co_qualname="<lambda>")


class _Inliner(ast.NodeTransformer):
    def __init__(self, bodies: dict[str, tuple[Source, Sequence[str]]]) -> None:
        self._bodies = bodies

    def visit_Call(self, call: Any) -> Any:
        name = getattr(call.func, "id", "").removeprefix(".")
        if name not in self._bodies:
            return call
        source, free = self._bodies[name]
        tree: Any = copy.deepcopy(source.tree())
        if len(tree.args.args) != len(call.args):
            return call
        renamed = {variable: f".{name}.{variable}" for variable in free}
        renamed |= {own.arg: given.id for own, given in zip(tree.args.args, call.args)}
        for node in ast.walk(tree.body):
            if isinstance(node, ast.Name):
                node.id = renamed.get(node.id, node.id)
        return tree.body
