"""Each command is an argparse parser."""

from typing import Any

from . import _gw, _options, _signatures, argparse, sys

INT = int
FLOAT = float
BOOL = bool
STRING = str


class ClickException(Exception):
    pass


UsageError = BadParameter = ClickException


class ParamType:
    def convert(self, value: Any, parameter: Any, context: Any) -> Any:
        return value

    def __call__(self, value: Any) -> Any:
        return self.convert(value, None, None)


class Path(ParamType):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass


class Choice(ParamType):
    def __init__(self, choices: Any, **options: Any) -> None:
        self.choices = choices


def IntRange(*bounds: Any, **options: Any) -> Any:
    return int


def FloatRange(*bounds: Any, **options: Any) -> Any:
    return float


class Context:
    obj: Any = None

    def exit(self, *reason: Any) -> None:
        _gw.exit()

    fail = abort = exit

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()


def _parser_of(function: Any) -> Any:
    if isinstance(function, Command):
        function = function.callback
    if not hasattr(function, "_parser"):
        function._parser = argparse.ArgumentParser()
    return function._parser


def _adder(flags: list[str], **options: Any) -> Any:
    def add(function: Any) -> Any:
        actions = _parser_of(function)._actions
        _parser_of(function).add_argument(*flags, **options)
        actions.insert(0, actions.pop())  # Decorators apply from the last to the first.
        return function

    return add


def option(*names: str, default: Any = None, type: Any = None, required: bool = False, **options: Any) -> Any:
    flags = [name.partition("/")[0].strip() for name in names if name.startswith("-")]
    plain = [name for name in names if not name.startswith("-")] or [flag for flag in flags if flag.startswith("--")]
    dest = (plain or flags)[0].lstrip("-").replace("-", "_").lower()
    if any("/" in name for name in names):
        return _adder(flags, dest=dest, action=argparse.BooleanOptionalAction, default=bool(default))
    if options.get("is_flag"):
        return _adder(flags, dest=dest, action="store_const", const=not default, default=bool(default))
    if options.get("multiple"):
        return _adder(flags, dest=dest, action="append", default=default or (), required=required)
    choices = type.choices if _gw.is_known(type) and isinstance(type, Choice) else None
    if type is bool or (type is None and isinstance(default, (int, float))):
        type = _options.literal
    required = required and default is None
    return _adder(flags, dest=dest, default=default, type=type, choices=choices, required=required)


def argument(name: str, default: Any = None, type: Any = None, nargs: int = 1, **options: Any) -> Any:
    optional = default is not None or not options.get("required", True)
    count = "*" if nargs == -1 else "?" if optional else None
    return _adder([name.replace("-", "_").lower()], default=default, type=type, nargs=count)


def pass_context(function: Any) -> Any:
    function._takes_context = True
    return function


class Command:
    def __init__(self, callback: Any) -> None:
        self.callback = callback
        self.commands: dict[str, Command] = {}

    def add_command(self, command: "Command", name: Any = None) -> "Command":
        self.commands[(name or command.callback.__name__).replace("-", "_")] = command
        return command

    def command(self, name: Any = None, **options: Any) -> Any:
        if callable(name):
            return self.add_command(Command(name))
        return lambda function: self.add_command(Command(function), name)

    group = command

    def _run(self, words: Any, context: Context) -> Any:
        values, rest = _parser_of(self.callback).parse_known_args(words)
        first = [context] if hasattr(self.callback, "_takes_context") else []
        result = self.callback(*first, **vars(values))
        return self.commands[_signatures.pick(self.commands, rest)]._run(rest, context) if self.commands else result

    def __call__(self, args: Any = None, standalone_mode: bool = True, obj: Any = None, **options: Any) -> Any:
        context = Context()
        context.obj = _gw.unknown() if obj is None else obj
        result = self._run(sys.argv[1:] if args is None else args, context)
        if standalone_mode:
            _gw.exit()
        return result

    main = __call__


def command(name: Any = None, **options: Any) -> Any:
    return Command(name) if callable(name) else Command


group = command
