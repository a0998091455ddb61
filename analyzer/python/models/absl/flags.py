from typing import Any

from .. import _gw, _options, _signatures


class FlagValues:
    def __call__(self, argv: Any, **options: Any) -> Any:
        return argv[:1]

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()


FLAGS = FlagValues()


class FlagHolder:
    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def value(self) -> Any:
        return getattr(FLAGS, self.name)


def _define(name: str, default: Any, choices: Any, kind: Any, required: bool) -> FlagHolder:
    setattr(FLAGS, name, _options.value_of(_signatures.command_line()[0], name, default, choices, required, kind))
    return FlagHolder(name)


def DEFINE_string(name: str, default: Any, help: Any = None, required: bool = False, **options: Any) -> FlagHolder:
    return _define(name, default, None, str, required)


def DEFINE_integer(name: str, default: Any, help: Any = None, required: bool = False, **options: Any) -> FlagHolder:
    return _define(name, default, None, None, required)


DEFINE_float = DEFINE_bool = DEFINE_boolean = DEFINE_list = DEFINE_multi_integer = DEFINE_multi_string = DEFINE_integer


def DEFINE_enum(name: str, default: Any, enum_values: Any, help: Any = None, **options: Any) -> FlagHolder:
    return _define(name, default, enum_values, str, default is None)


def mark_flag_as_required(name: str) -> None:
    if getattr(FLAGS, name) is None:
        _define(name, None, None, str, required=True)


def mark_flags_as_required(names: Any) -> None:
    for name in names:
        mark_flag_as_required(name)
