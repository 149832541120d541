"""Following values through a body of Python, as far as they can be known without a run."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

from rayrdd import SparkContext
from rayrdd.check import product
from rayrdd.check.calls import Arguments, check_call
from rayrdd.check.files import MAX_CHARACTERS
from rayrdd.check.findings import Definition, Report, Span, Unit
from rayrdd.check.values import (
    HOLE,
    NONE,
    Constant,
    Instance,
    OwnFunction,
    OwnModule,
    OwnObject,
    Real,
    Scope,
    Several,
    Value,
    either,
    texts_in,
)
from rayrdd.errors import PySparkAttributeError, PySparkException
from rayrdd.sql import SparkSession, SQLContext
from rayrdd.sql.datasource import DataSource
from rayrdd_dataframe.marks import NO_JVM
from rayrdd_dataframe.parser import split_statements

if TYPE_CHECKING:
    from rayrdd.check.program import Program

# What PySpark's shell and notebooks define beforehand.
_PREDEFINED = {"spark": SparkSession, "sc": SparkContext, "sqlContext": SQLContext}
_TYPE_TESTS = ("isinstance", "hasattr", "type")
# Calls whose result is, as SQL, the text that they are given. `format` leaves fields to be holes.
_KEEPING_TEXT = ("format", "strip", "lstrip", "rstrip", "dedent", "cleandoc")
_PERCENT_FIELD = re.compile(r"%(\(\w+\))?[\d.]*[sdfr]")

Located = ast.expr | ast.stmt | ast.alias


@dataclass
class Frame(ast.NodeVisitor):
    """One pass over a body of code. Visiting an expression gives what is known of its value."""

    program: "Program"
    unit: Unit
    scope: Scope
    #: The class whose body this is.
    owner: OwnObject | None = None
    #: For code that never runs: annotations, and what is imported for them.
    is_muted: bool = False
    returned: Value = NONE

    def run(self, function: OwnFunction, arguments: Arguments) -> Value:
        node, parameters = function.node, function.node.args
        positional = [*parameters.posonlyargs, *parameters.args]
        passed = zip((one.arg for one in positional), [*function.bound, *arguments.positional])
        given = {**dict(passed), **arguments.named}
        for one in [*positional, *parameters.kwonlyargs]:
            self.scope.names[one.arg] = self._declared(one.annotation) or given.get(one.arg)
        for one in filter(None, (parameters.vararg, parameters.kwarg)):
            self.scope.names[one.arg] = None
        if isinstance(node, ast.Lambda):
            return self.value(node.body)
        self._visit_all(node.body)
        return self._declared(node.returns) or (None if self.returned == NONE else self.returned)

    def value(self, node: ast.expr) -> Value:
        found: Value = self.visit(node)
        return found

    # Imports

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module, top = self._import(alias, alias.name), alias.name.partition(".")[0]
            if alias.asname:
                self.scope.names[alias.asname] = module
            else:
                self.scope.names[top] = self._import(alias, top)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self._import(node, node.module or "", node.level)
        for alias in node.names:
            if alias.name != "*":
                self.scope.names[alias.asname or alias.name] = self._member(
                    alias, module, alias.name
                )
            elif isinstance(module, OwnModule):
                self.scope.names.update(self.program.scope_of(module).names)
            elif isinstance(module, Real):
                self.scope.starred.append(module.thing)
                for name in product.exported(module.thing):
                    self.scope.names[name] = product.member(module, name)

    def _import(self, node: Located, name: str, level: int = 0) -> Value:
        top = name.partition(".")[0]
        is_own = level or (top == "delta" and self.program.find(top, self.unit.place.path, 0))
        if is_own or not product.provides(name):
            return self.program.find(name, self.unit.place.path, level)
        try:
            return product.module(name)
        except PySparkException as error:
            self._note(node, error)
            return None

    # Definitions

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._visit_all([*node.decorator_list, *node.args.defaults])
        closure = self.scope.parents[0] if self.owner else self.scope
        function = OwnFunction(node, self.unit, closure)
        decorators = {ast.unparse(one) for one in node.decorator_list}
        if self.owner and "classmethod" in decorators:
            function = replace(function, bound=(self.owner,))
        if self.owner:
            self.program.functions.append(_bound(function, replace(self.owner, is_instance=True)))
        else:
            # Callers tend to come last in a file, and they know the most about the arguments.
            self.program.functions.appendleft(function)
        is_itself = decorators <= {"classmethod", "staticmethod"}
        self.scope.names[node.name] = function if is_itself else None

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> Value:
        self.program.functions.append(function := OwnFunction(node, self.unit, self.scope))
        return function

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all(node.decorator_list)
        bases = list(map(self.value, node.bases))
        inherited = [one.attributes for one in bases if isinstance(one, OwnObject)]
        own = OwnObject(Scope(inherited), is_data_source=any(map(_is_data_source, bases)))
        body = Scope([self.scope], own.attributes.names)
        replace(self, scope=body, owner=own)._visit_all(node.body)
        self.scope.names[node.name] = own
        self.program.report.defined.update(("own attribute", name) for name in body.names)
        if own.is_data_source:
            naming = own.attributes.get("name")
            is_named = isinstance(naming, OwnFunction)
            name = self._call(node, naming, Arguments()) if is_named else Constant(node.name)
            formats = (str(one.value).lower() for one in texts_in(name))
            self.program.report.defined.update(("format", one) for one in formats)

    def visit_Return(self, node: ast.Return) -> None:
        self.returned = either(self.returned, self.value(node.value) if node.value else NONE)

    # Assignments

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self._assign(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        value = self.value(node.value) if node.value else None
        self._assign(node.target, self._declared(node.annotation) or value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        before = self.scope.get(node.target.id) if isinstance(node.target, ast.Name) else None
        self._assign(node.target, _operated(before, node.op, self.value(node.value)))

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Value:
        self._assign(node.target, value := self.value(node.value))
        return value

    def visit_withitem(self, node: ast.withitem) -> None:
        value = self.value(node.context_expr)
        is_ours = isinstance(value, Instance) and hasattr(value.cls, "__enter__")
        if node.optional_vars:
            self._assign(node.optional_vars, value if is_ours else None)

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        for name in node.names:
            if holder := self.scope.holder(name):
                holder.names[name] = None

    visit_Nonlocal = visit_Global

    def visit_MatchAs(self, node: ast.MatchAs | ast.MatchStar | ast.ExceptHandler) -> None:
        if node.name:
            self.scope.names[node.name] = None
        self.generic_visit(node)

    visit_MatchStar = visit_ExceptHandler = visit_MatchAs

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.scope.names[name] = value
            case ast.Attribute(inner, name) if isinstance(owner := self.value(inner), OwnObject):
                names = owner.attributes.names
                names[name] = either(names.get(name, NONE), value)
                self.program.report.defined.add(("own attribute", name))
            case ast.Attribute(_, name):
                self.program.report.defined.add(("attribute", name))
            case ast.Tuple(items) | ast.List(items):
                for item in items:
                    self._assign(item, None)
            case ast.Starred(rest):
                self._assign(rest, None)
            case _:
                self.visit(target)

    # Branches and loops

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        match node.test:
            case ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
                replace(self, is_muted=True)._visit_all(node.body)
                self._branch(node.orelse, [])
            case _:
                self._branch(node.body, node.orelse)

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        self._branch([*node.body, *node.orelse], *([one] for one in node.handlers))
        self._visit_all(node.finalbody)

    visit_TryStar = visit_Try

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        self._forget(node.subject)
        self._branch([], *([one] for one in node.cases))

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self._iterate(node)
        self._branch(node.body, [])
        self._visit_all(node.orelse)

    visit_AsyncFor = visit_For

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Value:
        inner = replace(self, scope=Scope([self.scope]))
        for loop in node.generators:
            inner._iterate(loop)
            inner._visit_all(loop.ifs)
        if isinstance(node, ast.DictComp):
            inner._visit_all([node.key, node.value])
            return None
        return Several(tuple(texts_in(inner.value(node.elt))))

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def _iterate(self, loop: ast.For | ast.AsyncFor | ast.comprehension) -> None:
        items = self.value(loop.iter)
        self._assign(loop.target, items if isinstance(items, Several) else None)

    def _branch(self, *bodies: Sequence[ast.AST]) -> None:
        """Follow each from the same start, and keep what holds after all of them."""
        names, before = self.scope.names, dict(self.scope.names)
        after: dict[str, Value] = {}
        for body in bodies:
            self._visit_all(body)
            for name, value in names.items():
                known = after.setdefault(name, value)
                if known is not value:
                    after[name] = either(known, value)
            names.clear()
            names.update(before)
        names.update(after)

    def _forget(self, node: ast.expr) -> None:
        """Code that tests a variable is written for other values of it too."""
        if isinstance(node, ast.Name):
            self.scope.names[node.id] = None

    # Expressions

    def visit_Constant(self, node: ast.Constant) -> Value:
        return Constant(node.value, (self._span(node),) if isinstance(node.value, str) else ())

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Value:
        parts = [one.value if isinstance(one, ast.FormattedValue) else one for one in node.values]
        return _joined([Constant("", (self._span(node),)), *map(self.value, parts)])

    def visit_BinOp(self, node: ast.BinOp) -> Value:
        return _operated(self.value(node.left), node.op, self.value(node.right))

    def visit_Compare(self, node: ast.Compare) -> None:
        for side in (node.left, *node.comparators):
            if texts_in(self.value(side)):
                self._forget(side)

    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        return reduce(either, map(self.value, node.values))

    def visit_IfExp(self, node: ast.IfExp) -> Value:
        self.visit(node.test)
        return either(self.value(node.body), self.value(node.orelse))

    def visit_List(self, node: ast.List | ast.Tuple) -> Value:
        return Several(
            tuple(one for one in map(self.value, node.elts) if isinstance(one, Constant))
        )

    visit_Tuple = visit_List

    def visit_Name(self, node: ast.Name) -> Value:
        if holder := self.scope.holder(node.id):
            return holder.names[node.id] or _presumed(node.id)
        if node.id in _PREDEFINED:
            return Instance(_PREDEFINED[node.id])
        # A star leaves out the functions that rayrdd lacks, which their module still knows.
        for module in (one for scope in self.scope.chain() for one in scope.starred):
            if node.id not in vars(module) and hasattr(module, node.id):
                return product.member(Real(module, module.__name__), node.id)
        return None

    def visit_Attribute(self, node: ast.Attribute) -> Value:
        return self._member(node, self.value(node.value), node.attr)

    def visit_Call(self, node: ast.Call) -> Value:
        owner, name = None, node.func.id if isinstance(node.func, ast.Name) else ""
        if isinstance(node.func, ast.Attribute):
            owner, name = self.value(node.func.value), node.func.attr
            callee = self._member(node.func, owner, name, is_called=True)
        else:
            callee = self.value(node.func)
        arguments = self._arguments(node)
        if callee:
            return self._call(node.func, callee, arguments)
        match name, arguments.positional:
            case _, [_, *_] if name in _TYPE_TESTS:
                self._forget(node.args[0])
            case "setattr", [_, Constant(str(added)), _]:
                self.program.report.defined.add(("attribute", added))
            case "split", [Constant(";")] if isinstance(owner, Constant):
                pieces = split_statements(str(owner.value))
                return Several(tuple(replace(owner, value=piece) for piece in pieces))
            case _, given if name in _KEEPING_TEXT:
                return next(iter(texts_in(owner or next(iter(given), None))), None)
        return None

    def _arguments(self, node: ast.Call) -> Arguments:
        named = {one.arg: self.value(one.value) for one in node.keywords}
        values = [
            self.value(one.value if isinstance(one, ast.Starred) else one) for one in node.args
        ]
        stars = (at for at, one in enumerate(node.args) if isinstance(one, ast.Starred))
        end = next(stars, len(values))
        return Arguments(
            values[:end],
            {name: value for name, value in named.items() if name},
            next(iter(values[end:]), None),
        )

    def _call(self, node: Located, callee: Value, arguments: Arguments) -> Value:
        match callee:
            case Real():
                report = Report() if self.is_muted else self.program.report
                return check_call(callee, arguments, self._end(node), report, self.program.call)
            case OwnFunction():
                return self.program.call(callee, arguments)
            case OwnObject(is_instance=False):
                made = replace(callee, is_instance=True)
                self._call(node, self._member(node, made, "__init__"), arguments)
                return made
        return None

    def _member(self, node: Located, owner: Value, name: str, is_called: bool = False) -> Value:
        match owner:
            case OwnModule():
                return self.program.member(owner, name)
            case OwnObject(attributes):
                found = attributes.get(name) or _presumed(name)
                return _bound(found, owner) if isinstance(found, OwnFunction) else found
            case _ if name in product.JVM_NAMES:
                unless: Definition | None = None if owner else ("own attribute", name)
                self.program.report.add([self._end(node)], NO_JVM.error(), unless)
            case Real() | Instance():
                try:
                    return product.member(owner, name, is_called)
                except PySparkAttributeError as error:
                    if not (self.is_muted or (isinstance(owner, Instance) and owner.is_presumed)):
                        self.program.report.add([self._end(node)], error, ("attribute", name))
                except PySparkException as error:
                    self._note(node, error)
            case None:
                return _presumed(name)
        return None

    def _declared(self, annotation: ast.expr | None) -> Value:
        """An instance of the class of rayrdd's that an annotation names."""
        match annotation:
            case ast.Constant(str(name)) if name.isidentifier():
                return self._declared(ast.copy_location(ast.Name(name), annotation))
            case ast.BinOp(inner, _, ast.Constant(None)) | ast.Subscript(
                ast.Name("Optional"), inner
            ):
                return self._declared(inner)
            case ast.Subscript(generic):
                return self._declared(generic)
            case ast.Name() | ast.Attribute():
                named = replace(self, is_muted=True).value(annotation)
                return product.instance_of(named.thing) if isinstance(named, Real) else None
        return None

    def _visit_all(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            self.visit(node)

    def _note(self, node: Located, error: PySparkException) -> None:
        if not self.is_muted:
            self.program.report.add([self._end(node)], error)

    def _span(self, node: Located) -> Span:
        return Span(self.unit, node.lineno, node.end_lineno or node.lineno)

    def _end(self, node: Located) -> Span:
        """Where a node is reported: in a chain of calls, the line of the attribute's name."""
        span = self._span(node)
        return span._replace(first=span.last) if isinstance(node, ast.Attribute) else span


def _presumed(name: str) -> Value:
    return Instance(SparkSession, is_presumed=True) if name.lstrip("_") == "spark" else None


def _bound(function: OwnFunction, owner: OwnObject) -> OwnFunction:
    decorators = [] if isinstance(function.node, ast.Lambda) else function.node.decorator_list
    is_static = "staticmethod" in map(ast.unparse, decorators)
    is_method = owner.is_instance and not (is_static or function.bound)
    return replace(function, bound=(owner,)) if is_method else function


def _is_data_source(base: Value) -> bool:
    if isinstance(base, OwnObject):
        return base.is_data_source
    return isinstance(base, Real) and base.thing is DataSource


def _operated(left: Value, operator: ast.operator, right: Value) -> Value:
    match left, operator, right:
        case Constant(str(text), spans), ast.Mod(), _:
            return Constant(_PERCENT_FIELD.sub(HOLE, text).replace("%%", "%"), spans)
        case (Constant(str()), ast.Add(), _) | (_, ast.Add(), Constant(str())):
            return _joined([left, right])
    return None


def _joined(parts: Sequence[Value]) -> Value:
    known = [one if isinstance(one, Constant) and one != NONE else Constant(HOLE) for one in parts]
    text = "".join(str(one.value) for one in known)
    spans = dict.fromkeys(span for one in known for span in one.spans)
    return Constant(text, tuple(spans)) if len(text) <= MAX_CHARACTERS else None
