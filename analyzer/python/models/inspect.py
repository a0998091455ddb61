from typing import Any

from . import _gw
from .collections import namedtuple
from .dataclasses import fields, is_dataclass
from .functools import partial
from .types import FunctionType


class _empty:
    pass


class Parameter:
    empty = _empty
    POSITIONAL_ONLY = "positional only"
    POSITIONAL_OR_KEYWORD = "positional"
    KEYWORD_ONLY = "keyword"
    VAR_POSITIONAL = "*"
    VAR_KEYWORD = "**"

    def __init__(self, name: str, kind: str, default: Any = _empty) -> None:
        self.name = name
        self.kind = kind
        self.default = default
        self.annotation = _gw.unknown()


class Signature:
    empty = _empty

    def __init__(self, parameters: Any = ()) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters}

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()


def unwrap(function: Any) -> Any:
    return (
        unwrap(function.__wrapped__)
        if isinstance(function, FunctionType) and hasattr(function, "__wrapped__")
        else function
    )


def _parameters(function: Any) -> list[Parameter]:
    if isinstance(function, partial):
        return _parameters(function.func)[len(function.args) :]
    if isinstance(function, type):
        if is_dataclass(function):
            return [
                Parameter(each.name, "positional", _empty if each._required() else each._default())
                for each in fields(function)
            ]
        return _parameters(function.__init__)[1:]  # type: ignore[misc]
    return [
        Parameter(name, kind, default if has_default else _empty)
        for name, kind, has_default, default in _gw.signature(unwrap(function))
    ]


def signature(function: Any, **options: Any) -> Any:
    return Signature(_parameters(function)) if _gw.is_known(function) else _gw.unknown()


FullArgSpec = namedtuple("FullArgSpec", "args varargs varkw defaults kwonlyargs kwonlydefaults annotations")


def getfullargspec(function: Any) -> Any:
    if not _gw.is_known(function):
        return _gw.unknown()
    parameters = _parameters(function)
    names = {kind: [each.name for each in parameters if each.kind == kind] for kind in ("positional", "*", "**")}
    defaults = [each.default for each in parameters if each.kind == "positional" and each.default is not _empty]
    keywords = [each for each in parameters if each.kind == "keyword"]
    return FullArgSpec(
        (["self"] if isinstance(function, type) else []) + names["positional"],
        (names["*"] + [None])[0],
        (names["**"] + [None])[0],
        tuple(defaults) or None,
        [each.name for each in keywords],
        {each.name: each.default for each in keywords if each.default is not _empty} or None,
        _gw.unknown(),
    )


def isclass(value: Any) -> bool:
    return isinstance(value, type)


def isfunction(value: Any) -> bool:
    return isinstance(value, FunctionType)


def ismethod(value: Any) -> bool:
    return hasattr(value, "__self__")


def getmro(cls: Any) -> Any:
    return cls.__mro__


def getmembers(value: Any, predicate: Any = None) -> Any:
    members = [(name, getattr(value, name)) for name in dir(value)]
    return [member for member in members if predicate is None or predicate(member[1])]
