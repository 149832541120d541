"""Running a function's source once for all the rows of a batch.

A value is a vector, or a constant that is the same in every row. Each side of a condition sees only
the rows that take it, and the body of a loop has one row for each turn.
"""

import ast
import inspect
import json
import operator
import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from rayrdd.core.broadcast import Broadcast
from rayrdd.core.lowering import NotLowered, sequences
from rayrdd.core.lowering.appends import appends_as_yields
from rayrdd.core.lowering.documents import Documents
from rayrdd.core.lowering.operations import (
    SCALARS,
    at_rows,
    by_kernel,
    by_row,
    items_of,
    settled,
    spread,
)
from rayrdd.core.lowering.rows import Rows
from rayrdd.core.lowering.source import Sources, variables_of
from rayrdd_storage.vectors import (
    Array,
    Lists,
    Numbers,
    Objects,
    Optionals,
    Texts,
    Tuples,
    Vector,
    concat,
    offsets_of,
)

# Beyond these, the functions themselves are quicker.
_MAX_NODES = 2000
_MAX_CALLS_BY_ROW = 3

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Mod: operator.mod,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Interpreter:
    """Calls functions on the vectors of one batch."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._nodes = 0
        self._calls_by_row = 0
        #: Whether a result rests on a variable, which other code could change between records.
        self.has_read_variable = False

    def record_of(self, function: Any, *arguments: Vector) -> Vector:
        """The result of `function` for each row, as something that a record may hold."""
        rows = len(arguments[0])
        return spread(self.call(function, arguments, rows), rows)

    def call(self, function: Any, arguments: Sequence[Any], rows: int) -> Any:
        if type(function) is partial and not function.keywords:
            self.has_read_variable |= not all(map(_is_immutable, function.args))
            return self.call(function.func, [*function.args, *arguments], rows)
        if type(function) is FunctionType and function.__code__ in self._sources:
            return _Frame(self, function, rows).run(self._sources, arguments)
        if type(function) is operator.itemgetter:
            found = [
                self.call(operator.getitem, [*arguments, index], rows)
                for index in function.__reduce__()[1]
            ]
            return found[0] if len(found) == 1 else Tuples(*found)
        if function is map and len(arguments) == 2:
            lists = sequences.iterated(arguments[1], rows)
            items = self.record_of(arguments[0], items_of(lists)) if lists.total else lists.items
            return Lists.of(iter, lists.counts, items)
        if function is json.loads and list(map(type, arguments)) == [Texts]:
            return Documents.parse(arguments[0], self._named_texts)
        if function is range and all(type(argument) is int for argument in arguments):
            return range(*arguments)
        if any(isinstance(argument, Vector) for argument in arguments):
            if (result := by_kernel(function, arguments)) is not None:
                return result
            self._calls_by_row += 1
            if self._calls_by_row > _MAX_CALLS_BY_ROW:
                raise NotLowered
        return by_row(function, arguments)

    def truth(self, value: Any, rows: int) -> Array:
        truth = self.call(bool, [value], rows)
        return truth.values if isinstance(truth, Numbers) else np.full(rows, truth)

    def count_node(self) -> None:
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            raise NotLowered

    @cached_property
    def _named_texts(self) -> tuple[str, ...]:
        """The strings in the sources that could be keys of a document."""
        constants = (value for code in self._sources for value in code.co_consts)
        names = {one for one in constants if type(one) is str and re.fullmatch(r"[\w$@ .-]+", one)}
        return tuple(sorted(names))


class _Frame:
    """The variables of one call, for some of its rows."""

    def __init__(self, interpreter: Interpreter, function: FunctionType, rows: int) -> None:
        self._interpreter = interpreter
        self._function = function
        self._rows = rows
        self._values: dict[str, Any] = {}
        #: The frame whose variables this one sees, and the row there of each row here.
        self._outer: tuple[_Frame, Array] | None = None

    def run(self, sources: Sources, arguments: Sequence[Any]) -> Any:
        definition = sources[self._function.__code__].tree()
        signature = definition.args
        names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        defaults = self._function.__defaults__ or ()
        omitted = len(names) - len(arguments)
        if signature.vararg or signature.kwarg or signature.kwonlyargs:
            raise NotLowered
        if not 0 <= omitted <= len(defaults):
            raise NotLowered
        defaults = defaults[len(defaults) - omitted :]
        self._interpreter.has_read_variable |= not all(map(_is_immutable, defaults))
        self._values = dict(zip(names, map(settled, [*arguments, *defaults])))
        is_generator = inspect.isgeneratorfunction(self._function)
        if isinstance(definition, ast.Lambda):
            if is_generator:
                raise NotLowered
            return self._evaluate(definition.body)
        if is_generator:
            return self._yielded(definition.body, in_loop=False)
        if generator := appends_as_yields(definition):
            return sequences.as_kind(list, self._yielded(generator, in_loop=False))
        return self._returned(definition.body)

    def _returned(self, statements: Sequence[ast.stmt]) -> Any:
        for position, statement in enumerate(statements, 1):
            rest = statements[position:]
            match statement:
                case ast.Return(value):
                    return value and self._evaluate(value)
                case ast.If(test, body, orelse):
                    yes, no = (
                        partial(_Frame._returned, statements=[*one, *rest])
                        for one in (body, orelse)
                    )
                    return self._branch(self._truth(test), yes, no)
                case ast.Try(body, _, orelse, []):
                    # An exception sends the whole batch to the function, handlers and all.
                    return self._returned([*body, *orelse, *rest])
                case _:
                    self._execute(statement)
        return None

    def _yielded(self, statements: Sequence[ast.stmt], in_loop: bool) -> Lists:
        so_far = sequences.listed([], iter, self._rows)
        for position, statement in enumerate(statements, 1):
            rest = statements[position:]
            match statement:
                case ast.Expr(ast.Yield(ast.expr() as value)):
                    more = sequences.listed([self._element(value)], iter, self._rows)
                case ast.For(target, source, body, []):
                    # One turn could hand such a variable on to the next.
                    if any(map(self._is_bound, _stored_names(statement))):
                        raise NotLowered
                    more = self._loop(
                        target, source, partial(_Frame._yielded, statements=body, in_loop=True)
                    )
                case ast.If(test, body, orelse):
                    yes, no = (
                        partial(_Frame._yielded, statements=[*one, *rest], in_loop=in_loop)
                        for one in (body, orelse)
                    )
                    return sequences.chained(so_far, self._branch(self._truth(test), yes, no))
                case ast.Try(body, _, orelse, []):
                    return sequences.chained(
                        so_far, self._yielded([*body, *orelse, *rest], in_loop)
                    )
                case ast.Continue():
                    break
                case ast.Return(None) if not in_loop:
                    break
                case _:
                    self._execute(statement)
                    continue
            so_far = sequences.chained(so_far, more)
        return so_far

    def _execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._evaluate(value))
            case ast.AugAssign(ast.Name(name) as target, sign, value):
                # On a list, it would change the object that others hold too.
                if not (
                    isinstance(old := self._look_up(name), Numbers | Texts) or _is_immutable(old)
                ):
                    raise NotLowered
                self._assign(target, self._call(_OPERATORS[type(sign)], old, self._evaluate(value)))
            case ast.Assert(test) if self._truth(test).all():
                pass
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case _:
                raise NotLowered

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self._values[name] = settled(value)
            case ast.Tuple(targets) | ast.List(targets):
                for one, item in zip(targets, sequences.unpacked(value, len(targets))):
                    self._assign(one, item)
            case _:
                raise NotLowered

    def _evaluate(self, node: ast.expr) -> Any:
        self._interpreter.count_node()
        evaluate = self._evaluate
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._look_up(name)
            case ast.Attribute(owner, name):
                return self._attribute(evaluate(owner), name)
            case ast.Tuple(parts):
                fields = tuple(map(evaluate, parts))
                if not any(isinstance(field, Vector) for field in fields):
                    return fields
                return spread(fields, self._rows)
            case ast.List(parts):
                return sequences.listed(list(map(self._element, parts)), list, self._rows)
            case ast.Subscript(owner, ast.Slice(lower, upper, step)):
                bounds = slice(*(edge and evaluate(edge) for edge in (lower, upper, step)))
                if not _is_immutable((bounds.start, bounds.stop, bounds.step)):
                    raise NotLowered
                return self._call(operator.getitem, evaluate(owner), bounds)
            case ast.Subscript(owner, index):
                return self._call(operator.getitem, evaluate(owner), evaluate(index))
            case ast.BinOp(left, sign, right):
                return self._call(_OPERATORS[type(sign)], evaluate(left), evaluate(right))
            case ast.UnaryOp(ast.Not(), operand):
                return Numbers(~self._truth(operand))
            case ast.UnaryOp(sign, operand):
                return self._call(_OPERATORS[type(sign)], evaluate(operand))
            case ast.Compare(left, [sign], [right]):
                return self._compare(evaluate(left), sign, right)
            case ast.Compare(left, [sign, *signs], [middle, *others]):
                links = ast.Compare(left, [sign], [middle]), ast.Compare(middle, signs, others)
                return evaluate(ast.BoolOp(ast.And(), list(links)))
            case ast.BoolOp(sign, [first, *others]):
                return self._short_circuit(sign, evaluate(first), others)
            case ast.IfExp(test, body, orelse):
                yes, no = (partial(_Frame._evaluate, node=one) for one in (body, orelse))
                return self._branch(self._truth(test), yes, no)
            case ast.Call(ast.Attribute(owner, name), arguments, []):
                return self._call_method(evaluate(owner), name, list(map(evaluate, arguments)))
            case ast.Call(function, arguments, []):
                return self._call(evaluate(function), *map(evaluate, arguments))
            case ast.ListComp(element, clauses):
                return sequences.as_kind(list, self._comprehend(element, clauses))
            case ast.GeneratorExp(element, clauses):
                return self._comprehend(element, clauses)
            case ast.JoinedStr([*first, last]):
                start = evaluate(ast.JoinedStr(first)) if first else None
                return self._call(operator.add, start, evaluate(last)) if first else evaluate(last)
            case ast.FormattedValue(value, -1, None):
                return self._call(str, self._element(value))
            case ast.FormattedValue(value, -1, ast.expr() as style):
                return self._call(format, self._element(value), evaluate(style))
        raise NotLowered

    def _element(self, node: ast.expr) -> Vector:
        """An item of a list. It may hold no list itself, which several items could share."""
        value = spread(self._evaluate(node), self._rows)
        if value.mutable_parts:
            raise NotLowered
        return value

    def _truth(self, node: ast.expr) -> Array:
        return self._interpreter.truth(self._evaluate(node), self._rows)

    def _call(self, function: Any, *arguments: Any) -> Any:
        return self._interpreter.call(function, arguments, self._rows)

    def _call_method(self, owner: Any, name: str, arguments: list[Any]) -> Any:
        if type(owner) is ModuleType or owner is str:
            return self._call(self._attribute(owner, name), *arguments)
        # A method of the wrong type raises, so a guess is enough.
        kind = re.Pattern if type(owner) is re.Pattern else dict if name == "get" else str
        return self._call(vars(kind)[name], owner, *arguments)

    def _attribute(self, owner: Any, name: str) -> Any:
        if type(owner) is Rows:
            return owner.attribute(name)
        if not (type(owner) is ModuleType or owner is str or type(owner) is Broadcast):
            raise NotLowered
        return self._variable(getattr(owner, name))

    def _compare(self, left: Any, sign: ast.cmpop, other: ast.expr) -> Any:
        if type(sign) in _OPERATORS:
            return self._call(_OPERATORS[type(sign)], left, self._evaluate(other))
        if isinstance(sign, ast.In | ast.NotIn):
            choices = self._evaluate(
                ast.Tuple(other.elts) if isinstance(other, ast.List | ast.Set) else other
            )
            if isinstance(other, ast.Set):
                choices = frozenset(choices) if type(choices) is tuple else None
            found = self._call(operator.contains, choices, left)
            holds = self._interpreter.truth(found, self._rows)
        elif self._evaluate(other) is None:
            holds = _is_none(spread(left, self._rows))
        else:
            raise NotLowered
        return Numbers(holds if isinstance(sign, ast.In | ast.Is) else ~holds)

    def _short_circuit(self, sign: ast.boolop, first: Any, others: list[ast.expr]) -> Any:
        goes_on = self._interpreter.truth(first, self._rows) ^ isinstance(sign, ast.Or)
        rest = others[0] if len(others) == 1 else ast.BoolOp(sign, others)
        return self._branch(
            goes_on,
            partial(_Frame._evaluate, node=rest),
            lambda frame: first if frame is self else at_rows(first, np.flatnonzero(~goes_on)),
        )

    def _comprehend(self, element: ast.expr, clauses: Sequence[ast.comprehension]) -> Lists:
        clause, *inner = clauses

        def turn(frame: _Frame, tests: Sequence[ast.expr] = clause.ifs) -> Any:
            if tests:
                passed = partial(turn, tests=tests[1:])
                return frame._branch(
                    frame._truth(tests[0]),
                    passed,
                    partial(_Frame._yielded, statements=[], in_loop=True),
                )
            if inner:
                return frame._comprehend(element, inner)
            return Lists.of(iter, np.ones(frame._rows, np.int64), frame._element(element))

        # A later clause's variable hides another of its name from the start.
        hidden = (name for later in inner for name in _stored_names(later.target))
        if clause.is_async or any(map(self._is_bound, hidden)):
            raise NotLowered
        return self._loop(clause.target, clause.iter, turn)

    def _loop(self, target: ast.expr, source: ast.expr, body: Callable[["_Frame"], Lists]) -> Lists:
        """What `body` yields, over all the turns of each row."""
        lists = sequences.iterated(self._evaluate(source), self._rows)
        if not lists.total:
            return sequences.listed([], iter, self._rows)
        items = items_of(lists)
        frame = self._at(lists.owners)
        frame._assign(target, items)
        yielded = body(frame)
        counts = np.diff(offsets_of(yielded.counts)[offsets_of(lists.counts)])
        return Lists.of(iter, counts, items_of(yielded))

    def _branch(
        self, condition: Array, yes: Callable[["_Frame"], Any], no: Callable[["_Frame"], Any]
    ) -> Any:
        taken, others = np.flatnonzero(condition), np.flatnonzero(~condition)
        if not (len(taken) and len(others)):
            return yes(self) if len(taken) else no(self)
        results = [
            value if isinstance(value := side(self._at(rows)), Lists) else spread(value, len(rows))
            for side, rows in ((yes, taken), (no, others))
        ]
        places = np.empty(self._rows, np.int64)
        places[taken], places[others] = np.arange(len(taken)), np.arange(len(taken), self._rows)
        merged = concat(results)
        # As objects, lists would be copies, and iterators could be read twice.
        if merged.mutable_parts < max(result.mutable_parts for result in results):
            raise NotLowered
        if isinstance(merged, Optionals):
            settled(merged.values)
        return merged.take(places)

    def _at(self, rows: Array) -> "_Frame":
        frame = _Frame(self._interpreter, self._function, len(rows))
        frame._outer = self, rows
        return frame

    def _is_bound(self, name: str) -> bool:
        return name in self._values or bool(self._outer and self._outer[0]._is_bound(name))

    def _look_up(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        if self._outer and self._is_bound(name):
            frame, rows = self._outer
            return self._values.setdefault(name, at_rows(frame._look_up(name), rows))
        code = self._function.__code__
        if name in (variables := variables_of(self._function)) and (
            name not in code.co_varnames + code.co_cellvars
        ):
            return self._variable(variables[name])
        if name in code.co_varnames + code.co_cellvars + code.co_freevars:
            raise NotLowered
        return self._function.__builtins__[name]

    def _variable(self, value: Any) -> Any:
        if isinstance(value, Vector):
            raise NotLowered
        self._interpreter.has_read_variable |= not (callable(value) or type(value) is ModuleType)
        return value


def _is_none(vector: Vector) -> Array:
    if isinstance(vector, Numbers | Texts | Tuples | Lists | Documents):
        return np.zeros(len(vector), bool)
    if isinstance(vector, Optionals) and not isinstance(vector.values, Objects):
        return ~vector.present
    return np.array([value is None for value in vector], bool)


def _is_immutable(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_immutable, value))
    return type(value) in SCALARS


def _stored_names(tree: ast.AST) -> set[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
