"""The base of everything that has parameters."""

import copy
import uuid
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.param.declaring import Declared, Param
from rayrdd_dataframe.marks import UnsupportedAttribute

T = TypeVar("T")
P = TypeVar("P", bound="Params")
ParamMap = Mapping[Param[Any], Any]


class Identifiable:
    """An object with a `uid` of its own."""

    def __init__(self) -> None:
        self.uid = f"{type(self).__name__}_{uuid.uuid4().hex[-12:]}"

    def __repr__(self) -> str:
        return self.uid


class Params(Identifiable):
    """The constructor and `setParams` take any of the parameters, by keyword."""

    _java_obj = _call_java = _to_java = UnsupportedAttribute(
        "A model has its estimator's getters, such as getRegParam, and extractParamMap.",
        "access to the JVM",
    )

    def __init__(self, **values: Any) -> None:
        super().__init__()
        self._paramMap: dict[Param[Any], Any] = {}
        self._defaultParamMap: dict[Param[Any], Any] = {}
        for param in self.params:
            if isinstance(param, Declared) and (default := param.default) is not None:
                self._defaultParamMap[param] = (
                    default(self) if callable(default) else copy.copy(default)
                )
        Params.setParams(self, **values)

    @property
    def params(self) -> list[Param[Any]]:
        """All of them, by name."""
        spaces = (vars(one) for one in (self, *type(self).__mro__))
        names = {name for space in spaces for name, one in space.items() if isinstance(one, Param)}
        return [getattr(self, name) for name in sorted(names) if self.hasParam(name)]

    def setParams(self, **values: Any) -> Self:
        """None stands for a parameter's default."""
        for name in values:
            if not self.hasParam(name):
                raise TypeError(
                    f"{type(self).__name__} got an unexpected keyword argument {name!r}"
                )
            self.clear(name)
        return self._set(**{name: one for name, one in values.items() if one is not None})

    def hasParam(self, paramName: str) -> bool:
        found = vars(self).get(paramName) or getattr(type(self), paramName, None)
        return isinstance(found, Param)

    def getParam(self, paramName: str) -> Param[Any]:
        if not isinstance(param := getattr(self, paramName), Param):
            raise ValueError(f"{paramName} is not a parameter of {self.uid}.")
        return param

    def isSet(self, param: Param[Any] | str) -> bool:
        return self._resolveParam(param) in self._paramMap

    def hasDefault(self, param: Param[Any] | str) -> bool:
        return self._resolveParam(param) in self._defaultParamMap

    def isDefined(self, param: Param[Any] | str) -> bool:
        return self.isSet(param) or self.hasDefault(param)

    def getOrDefault(self, param: Param[Any] | str) -> Any:
        """The value that was set, or else the default. With neither, it is a `KeyError`."""
        own = self._resolveParam(param)
        return self._paramMap[own] if own in self._paramMap else self._defaultParamMap[own]

    def set(self, param: Param[T], value: T) -> None:
        self._set(**{self._resolveParam(param).name: value})

    def clear(self, param: Param[Any] | str) -> None:
        """Go back to the default."""
        self._paramMap.pop(self._resolveParam(param), None)

    def extractParamMap(self, extra: ParamMap | None = None) -> dict[Param[Any], Any]:
        """The defaults, overridden by what was set, overridden by `extra`."""
        return {**self._defaultParamMap, **self._paramMap, **(extra or {})}

    def explainParam(self, param: Param[Any] | str) -> str:
        own = self._resolveParam(param)
        maps = {"default": self._defaultParamMap, "current": self._paramMap}
        known = [f"{label}: {values[own]}" for label, values in maps.items() if own in values]
        return f"{own.name}: {own.doc} ({', '.join(known) or 'undefined'})"

    def explainParams(self) -> str:
        return "\n".join(map(self.explainParam, self.params))

    def copy(self, extra: ParamMap | None = None) -> Self:
        """Another of the same `uid`, which also has its own parameters' values from `extra`."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _paramMap={}, _defaultParamMap={})
        return self._copyValues(other, extra)

    def _get(self, param: Param[T]) -> T:
        """The value, checked, for built-in code."""
        if (value := self._optional(param)) is None:
            raise IllegalArgumentException(f"{self.uid} needs a value for {param.name}.")
        return value

    def _optional(self, param: Param[T]) -> T | None:
        value: T | None = self._paramMap.get(param, self._defaultParamMap.get(param))
        if value is None or not (isinstance(param, Declared) and param.check):
            return value
        try:
            return param.check(value)  # type: ignore[no-any-return]
        except ValueError as error:
            raise IllegalArgumentException(
                f"{self.uid} parameter {param.name} given invalid value {value}. {error}."
            ) from None

    def _checked(self, extra: ParamMap | None) -> Self:
        """What a call that takes `params` runs on. As in PySpark, bad values raise only now."""
        if not isinstance(extra, Mapping | None):
            raise TypeError(f"Expected a dict from parameters to values, not {extra!r:.100}.")
        chosen = self.copy(extra) if extra else self
        # A user's stage that has no parameters need not call this class's constructor.
        for param in getattr(chosen, "_paramMap", ()):
            chosen._optional(param)
        return chosen

    # PySpark's guides have users' own stages call the methods below.

    @staticmethod
    def _dummy() -> None:
        """The parent of a `Param` that is declared in a class."""

    def _set(self, **values: Any) -> Self:
        for name, value in values.items():
            param = self.getParam(name)
            try:
                self._paramMap[param] = None if value is None else param.typeConverter(value)
            except TypeError as error:
                raise TypeError(f'Invalid param value given for param "{name}". {error}') from None
        return self

    def _setDefault(self, **values: Any) -> Self:
        for name, value in values.items():
            param = self.getParam(name)
            self._defaultParamMap[param] = None if value is None else param.typeConverter(value)
        return self

    def _resolveParam(self, param: Param[Any] | str) -> Param[Any]:
        if isinstance(param, str):
            return self.getParam(param)
        if not isinstance(param, Param):
            raise TypeError(f"Expected a Param or its name, not {param!r:.100}.")
        if param.parent != self.uid or not self.hasParam(param.name):
            raise ValueError(f"{param} does not belong to {self.uid}.")
        return param

    def _copyValues(self, to: P, extra: ParamMap | None = None) -> P:
        """Give `to` the values and defaults of the parameters that both have."""
        for key in extra or ():
            if not isinstance(key, Param):
                raise TypeError(f"The keys of a parameter map are Params, not {key!r:.100}.")
        values = {**self._paramMap, **(extra or {})}
        for param in self.params:
            if to.hasParam(param.name):
                if param in self._defaultParamMap:
                    to._defaultParamMap[to.getParam(param.name)] = self._defaultParamMap[param]
                if param in values:
                    to._set(**{param.name: values[param]})
        return to

    def _resetUid(self, newUid: Any) -> Self:
        self.uid = str(newUid)
        for name, one in list(vars(self).items()):
            if isinstance(one, Param):
                setattr(self, name, one._changed(parent=self.uid))
        self._paramMap, self._defaultParamMap = (
            {self.getParam(param.name): value for param, value in values.items()}
            for values in (self._paramMap, self._defaultParamMap)
        )
        return self
