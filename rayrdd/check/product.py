"""Questions about rayrdd's API, answered by its own modules, classes and type annotations.

What it lacks is raised, as a `PySparkException`.
"""

import ast
import difflib
import functools
import importlib
import inspect
import pkgutil
import sys
import textwrap
import typing
from collections.abc import Iterable, Iterator
from types import ModuleType, NoneType, UnionType
from typing import Annotated, Any, Self, Union

from rayrdd import RDD, SparkContext
from rayrdd.aliasing import is_replaced
from rayrdd.check.values import Instance, Real, Value
from rayrdd.errors import PySparkAttributeError, PySparkImportError
from rayrdd.sql import Column, DataFrame, SparkSession
from rayrdd_dataframe.marks import NO_JVM, Gives, Unsupported, UnsupportedAttribute

#: The ways into the JVM whose names give them away, whatever they are read from.
JVM_NAMES = {
    name
    for cls in (SparkContext, RDD, SparkSession, DataFrame, Column)
    for name, member in vars(cls).items()
    if member is NO_JVM and name.startswith("_j")
}


def provides(module: str) -> bool:
    return is_replaced(module) or module.partition(".")[0] == "rayrdd"


def module(name: str) -> Value:
    if "__main__" in name:  # To import it is to run it.
        return None
    try:
        return Real(importlib.import_module(name), name)
    except ImportError as error:
        raise PySparkImportError(error.args[0]) from None


def exported(source: ModuleType) -> list[str]:
    """The names that a star imports."""
    return getattr(source, "__all__", [name for name in vars(source) if not name.startswith("_")])


def member(owner: Real | Instance, name: str, is_called: bool = False) -> Value:
    if isinstance(owner, Instance):
        return _of_instance(owner.cls, name, is_called)
    if isinstance(owner.thing, type):
        if name not in dir(owner.thing) and not hasattr(type(owner.thing), name):
            raise _missing(owner.thing.__name__, name, dir(owner.thing))
        return _of_class(owner.thing, name, is_instance=False)
    if not isinstance(owner.thing, ModuleType):
        return None
    if hasattr(owner.thing, name):
        return _described(getattr(owner.thing, name), f"{owner.name}.{name}")
    try:
        return module(f"{owner.name}.{name}")
    except PySparkImportError:
        # Only a package at the top is mostly made of modules.
        if "." not in owner.name and name.islower():
            raise
        raise _missing(owner.name, name, dir(owner.thing)) from None


@functools.cache
def hints(function: Any) -> dict[str, Any]:
    """The annotations of a function, or of a class's constructor."""
    if isinstance(function, type):
        function = inspect.getattr_static(function, "__init__")
    function = inspect.unwrap(function)
    if not (inspect.isfunction(function) and _is_ours(function)):
        return {}
    return typing.get_type_hints(function, _namespace(function.__module__), include_extras=True)


def result(function: Any, receiver: type | None) -> Value:
    return instance_of(hints(function).get("return"), receiver)


def instance_of(hint: Any, receiver: type | None = None) -> Value:
    """An instance of the one class of ours that an annotation allows, None aside."""
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        named = (pkgutil.resolve_name(one.name) for one in inner if isinstance(one, Gives))
        return instance_of(next(named, inner[0]), receiver)
    if origin in (Union, UnionType):
        choices = [one for one in inner if one is not NoneType]
        return instance_of(choices[0], receiver) if len(choices) == 1 else None
    cls = receiver if hint is Self else origin or hint
    return Instance(cls) if isinstance(cls, type) and _is_ours(cls) else None


def _of_instance(cls: type, name: str, is_called: bool) -> Value:
    # What is declared as a DataType, say, may be of any class that derives from it.
    for one in _family(cls):
        if name in dir(one):
            return _of_class(one, name, is_instance=True)
        if name in _fields(one):
            return _fields(one)[name]
    if fallback := getattr(cls, "__getattr__", None):
        found = result(fallback, cls)
        # A DataFrame takes any name for a column, but a column cannot be called.
        if not (is_called and isinstance(found, Instance) and "__call__" not in dir(found.cls)):
            return found
    raise _missing(cls.__name__, name, [*dir(cls), *_fields(cls)])


def _of_class(cls: type, name: str, is_instance: bool) -> Value:
    found, title = inspect.getattr_static(cls, name, None), f"{cls.__name__}.{name}"
    match found:
        case UnsupportedAttribute():
            raise found.error()
        case property(fget=getter) | functools.cached_property(func=getter):
            return result(getter, cls) if is_instance else None
        case classmethod():
            return Real(found.__func__, title, cls)
        case staticmethod():
            return _described(found.__func__, title)
        case _ if inspect.isfunction(found):
            return Real(found, title, cls if is_instance else None)
        case _ if hasattr(type(found), "__get__"):
            return result(type(found).__get__, cls)
    return _described(found, title)


def _described(thing: object, name: str) -> Value:
    if isinstance(thing, ModuleType | Unsupported):
        return Real(thing, name)
    if isinstance(thing, type) or inspect.isfunction(thing):
        return Real(thing, name.rpartition(".")[2]) if _is_ours(thing) else None
    return instance_of(type(thing))


def _missing(owner: str, name: str, present: Iterable[str]) -> PySparkAttributeError:
    close = difflib.get_close_matches(name, {one for one in present if one[0] != "_"}, 3, 0.7)
    advice = f" The nearest that it has: {', '.join(close)}." if close else ""
    return PySparkAttributeError(f"rayrdd has no {owner}.{name}.{advice}")


def _is_ours(thing: Any) -> bool:
    return str(thing.__module__).startswith("rayrdd")


def _family(cls: type) -> Iterator[type]:
    yield cls
    derived: list[type] = cls.__subclasses__()
    for one in derived:
        yield from _family(one)


@functools.cache
def _fields(cls: type) -> dict[str, Value]:
    """The attributes that instances are given, which only the source of the class shows."""
    fields: dict[str, Value] = {}
    for base in filter(_is_ours, cls.__mro__):
        for name, hint in _assignments(base):
            fields[name] = fields.get(name) or instance_of(hint)
    return fields


def _assignments(cls: type) -> Iterator[tuple[str, Any]]:
    yield from inspect.get_annotations(cls).items()
    for method in map(inspect.unwrap, vars(cls).values()):
        # A dataclass's generated methods have no source.
        if not (inspect.isfunction(method) and method.__code__.co_filename.endswith(".py")):
            continue
        # A value's class is known where it is a parameter, or is made on the spot.
        known = _namespace(method.__module__) | hints(method)
        for node in ast.walk(_parsed(method)):
            match node:
                case ast.Assign(targets, ast.Name(source) | ast.Call(ast.Name(source))):
                    names = (one.attr for one in targets if isinstance(one, ast.Attribute))
                    yield from ((name, known.get(source)) for name in names)
                case ast.AnnAssign(ast.Attribute(attr=name), ast.Name(source)):
                    yield name, known.get(source)
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    yield name, None


def _parsed(method: Any) -> ast.AST:
    # Put in a block and not dedented, which a string that starts at the margin would prevent.
    return ast.parse("if True:\n" + textwrap.indent(inspect.getsource(method), " "))


@functools.cache
def _namespace(name: str) -> dict[str, Any]:
    """A module's names, with those that it declares for type checkers alone."""
    source = sys.modules[name]
    names = dict(vars(source))
    for node in ast.parse(inspect.getsource(source)).body:
        match node:
            case ast.If(ast.Name("TYPE_CHECKING"), body):
                exec(compile(ast.Module(body, []), name, "exec"), names)
    return names
