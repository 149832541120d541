"""A function that only appends to a new list and returns it, read as the generator of its items."""

import ast
import copy
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=256)
def appends_as_yields(definition: ast.FunctionDef) -> list[ast.stmt] | None:
    """The body of that generator, or None for any other function."""
    match definition.body[-1]:
        case ast.Return(ast.Name(name)):
            pass
        case _:
            return None
    statements = copy.deepcopy(definition.body)
    for position, statement in enumerate(statements):
        match statement:
            case ast.Assign([ast.Name(target)], ast.List([])) if target == name:
                before = list(map(_Rewriter(None).visit, statements[:position]))
                body = before + list(map(_Rewriter(name).visit, statements[position + 1 :]))
                nodes = (node for one in body for node in ast.walk(one))
                return None if any(getattr(node, "id", None) == name for node in nodes) else body
    return None


class _Rewriter(ast.NodeTransformer):
    """Leaves alone what else the function does with the list, or else returns."""

    def __init__(self, name: str | None) -> None:
        self._name = name

    def visit_Expr(self, node: ast.Expr) -> Any:
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(name), "append"), [item], []) if (
                name == self._name
            ):
                return ast.Expr(ast.Yield(item))
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        match node.value:
            case ast.Name(name) if name == self._name:
                return ast.Return(None)
            case ast.List([]) if self._name is None:
                return ast.Return(None)
        # A bare `return` gives None, where a generator's would give an empty list.
        return ast.Return(node.value or ast.Constant(None))
