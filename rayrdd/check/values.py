"""What the checker can know about a value. None stands for knowing nothing."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from rayrdd.check.findings import Span, Unit

#: Fills the part of a text that only a run would settle. To SQL it is a name.
HOLE = "rayrdd_hole"


@dataclass(frozen=True)
class Real:
    """One of rayrdd's own modules, classes, functions or marks."""

    thing: Any
    name: str = field(compare=False)
    #: The class that a method is bound to.
    receiver: type | None = None


@dataclass(frozen=True)
class Instance:
    """An object of one of rayrdd's classes. A presumed one is known only by its variable's name."""

    cls: type
    is_presumed: bool = False


@dataclass(frozen=True)
class Constant:
    value: object
    #: Where its parts are written.
    spans: tuple[Span, ...] = ()
    #: It comes from one of several branches, so it may be a start that is never used as it is.
    is_doubtful: bool = False


@dataclass(frozen=True)
class Several:
    """The items of a list, or the texts that a variable may hold."""

    items: tuple["Value", ...]


@dataclass(eq=False)
class Scope:
    """The variables of a module or a call, or the attributes of a class and all its instances."""

    #: Where to look next: the enclosing scope, or the base classes.
    parents: list["Scope"] = field(default_factory=list)
    names: dict[str, "Value"] = field(default_factory=dict)
    #: The modules of rayrdd's that are imported with a star.
    starred: list[ModuleType] = field(default_factory=list)

    def chain(self) -> Iterator["Scope"]:
        yield self
        for parent in self.parents:
            yield from parent.chain()

    def holder(self, name: str) -> "Scope | None":
        return next((scope for scope in self.chain() if name in scope.names), None)

    def get(self, name: str) -> "Value":
        holder = self.holder(name)
        return holder.names[name] if holder else None


@dataclass(frozen=True)
class OwnModule:
    """A module or a package of the code base, by its path without a suffix."""

    stem: Path


@dataclass(frozen=True)
class OwnObject:
    """A class of the code base, or an instance of it."""

    attributes: Scope
    is_instance: bool = False
    is_data_source: bool = False


@dataclass(frozen=True)
class OwnFunction:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    unit: Unit
    closure: Scope
    #: The arguments that come before the caller's: a method's `self`.
    bound: tuple["Value", ...] = ()


Value = Real | Instance | Constant | Several | OwnModule | OwnObject | OwnFunction | None

NONE = Constant(None)


def either(one: Value, other: Value) -> Value:
    """What is known of a value that may be one or the other."""
    if one == other or other == NONE:
        return one
    if one == NONE:
        return other
    if isinstance(one, Constant | Several) and isinstance(other, Constant | Several):
        texts = (replace(text, is_doubtful=True) for text in [*texts_in(one), *texts_in(other)])
        return Several(tuple(dict.fromkeys(texts)))
    return None


def texts_in(value: Value) -> list[Constant]:
    items = value.items if isinstance(value, Several) else (value,)
    return [one for one in items if isinstance(one, Constant) and isinstance(one.value, str)]
