from typing import Any

from . import _gw, _options, _signatures


class Exit(Exception):
    pass


class Option:
    def __init__(self, default: Any = ..., *names: Any, **options: Any) -> None:
        self.default = default


Argument = Option


def run(function: Any) -> None:
    named, rest = _signatures.command_line()
    values = {}
    for name, _, has_default, given in _gw.signature(function):
        default = given.default if _gw.is_known(given) and isinstance(given, Option) else given
        required = not has_default or default is ...
        if required and rest and name not in named:
            named[name] = rest.pop(0)
        values[name] = _options.value_of(named, name, None if required else default, required=required)
    function(**values)
    _gw.exit()


class Typer:
    def __init__(self, **options: Any) -> None:
        self._commands: dict[str, Any] = {}

    def command(self, name: Any = None, **options: Any) -> Any:
        def register(function: Any) -> Any:
            self._commands[(name or function.__name__).replace("-", "_")] = function
            return function

        return register

    def callback(self, **options: Any) -> Any:
        return lambda function: function

    def add_typer(self, other: "Typer", **options: Any) -> None:
        self._commands.update(other._commands)

    def __call__(self) -> None:
        names = list(self._commands)
        run(self._commands[names[0] if len(names) == 1 else _signatures.pick(names, _signatures.command_line()[1])])
