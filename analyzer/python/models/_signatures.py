"""For the parsers that make a command line from a function's parameters or a dataclass's fields."""

from typing import Any

from . import _gw, _options, inspect, sys
from .dataclasses import fields, is_dataclass


def command_line(words: Any = None) -> tuple[dict[str, Any], list[Any]]:
    return _options.named_words(sys.argv[1:] if words is None or not _gw.is_known(words) else words)


def fill(cls: Any, named: dict[str, Any], prefix: str = "", default: Any = None) -> Any:
    """An instance of the dataclass. The fields of a dataclass inside it are named `outer.inner`."""
    values = {}
    for each in fields(cls):
        if not each.init:
            continue
        required = default is None and each._required()
        value = getattr(default, each.name) if default is not None else None if required else each._default()
        if is_dataclass(value) or (required and is_dataclass(each.type)):
            values[each.name] = fill(each.type if required else type(value), named, prefix + each.name + ".", value)
        else:
            choices = each.metadata.get("choices")
            values[each.name] = _options.value_of(named, prefix + each.name, value, choices, required, each.type)
    return cls(**values)


def call(function: Any, named: dict[str, Any], rest: list[Any]) -> Any:
    if is_dataclass(function):
        return fill(function, named)
    values = {}
    for parameter in inspect._parameters(function):
        name, default = parameter.name, parameter.default
        if parameter.kind in ("*", "**"):
            continue
        if is_dataclass(default):
            values[name] = fill(type(default), named, name + ".", default)
        elif rest and name not in named and not isinstance(function, type):
            values[name] = _options.literal(rest.pop(0))
        else:
            required = default is inspect._empty
            values[name] = _options.value_of(named, name, None if required else default, required=required)
    return function(**values)


def pick(commands: Any, rest: list[Any]) -> Any:
    """The name of the command that the next word asks for. Without a word, those that train come first."""
    if rest:
        return rest.pop(0).replace("-", "_")
    names = [name for name in commands if not name.startswith("_")]
    names = [name for name in names if "train" in name or name in ("fit", "main")] or names
    return _options.vary("the command", None, names, required=True)
