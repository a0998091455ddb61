"""Parses the words that there are, and varies the other options. Bad usage is passed over."""

from typing import Any

from . import _gw, _options, sys

SUPPRESS = "==SUPPRESS=="
OPTIONAL = "?"
ZERO_OR_MORE = "*"
ONE_OR_MORE = "+"
REMAINDER = "..."


class ArgumentTypeError(Exception):
    pass


class Namespace:
    def __init__(self, **values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    def __contains__(self, name: str) -> bool:
        return hasattr(self, name)

    def _get_kwargs(self) -> Any:
        return list(vars(self).items())


class Action:
    def __init__(
        self,
        option_strings: Any,
        dest: str,
        nargs: Any = None,
        const: Any = None,
        default: Any = None,
        type: Any = None,
        choices: Any = None,
        required: bool = False,
        help: Any = None,
        metavar: Any = None,
        **others: Any,
    ) -> None:
        self.option_strings = option_strings
        self.dest = dest
        self.nargs = nargs
        self.const = const
        self.default = default
        self.type = type
        self.choices = choices
        self.required = required
        self.help = help
        self.metavar = metavar

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, self.const if self.nargs == 0 else values)

    def _convert(self, word: Any) -> Any:
        return word if self.type is None or not _gw.is_known(word) else self.type(word)

    def _default(self) -> Any:
        return self._convert(self.default) if isinstance(self.default, str) else self.default

    def _varied(self, default: Any) -> Any:
        flag = self.option_strings[-1] if self.option_strings else self.dest
        if self.nargs == 0:
            if default is self.const or self.const is None:
                return default
            return self.const if _options.vary(flag, False) else default
        if self.nargs in (None, "?"):
            return _options.vary(flag, default, self.choices, self.required, self.type, self.dest)
        return _gw.unknown() if self.required else default


class _AppendAction(Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, [*(getattr(namespace, self.dest, None) or []), values])

    def _varied(self, default: Any) -> Any:
        return _gw.unknown() if self.required else default


class _CountAction(Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, (getattr(namespace, self.dest, None) or 0) + 1)


class BooleanOptionalAction(Action):
    def __init__(self, option_strings: Any, dest: str, **options: Any) -> None:
        negations = ["--no-" + flag[2:] for flag in option_strings]
        super().__init__([*negations, *option_strings], dest, nargs=0, **options)

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, not option_string.startswith("--no-"))

    def _varied(self, default: Any) -> Any:
        return _options.vary(self.option_strings[-1], bool(default))


class _SubParsersAction(Action):
    def add_parser(self, name: str, **options: Any) -> Any:
        self.choices[name] = ArgumentParser(**options)
        return self.choices[name]

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        name = values[0] if values else _options.vary("the command", None, list(self.choices), required=True)
        setattr(namespace, self.dest, name)
        for key, value in vars(self.choices[name].parse_args(sys._CommandLine(values[1:]))).items():
            setattr(namespace, key, value)


class _Group:
    def __init__(self, parser: Any, title: Any = None, exclusive: bool = False) -> None:
        self._parser = parser
        self._exclusive = exclusive
        self._group_actions: list[Any] = []
        self.title = title

    def add_argument(self, *flags: str, **options: Any) -> Any:
        action = self._parser.add_argument(*flags, **options)
        if self._exclusive:
            self._parser._rivals[action.dest] = self._group_actions
        self._group_actions.append(action)
        return action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parser, name)


class ArgumentParser:
    def __init__(self, prog: Any = None, *texts: Any, parents: Any = (), **options: Any) -> None:
        self.prog = prog
        self.description = options.get("description")
        self._actions: list[Any] = []
        self._action_groups: list[Any] = []
        self._defaults: dict[str, Any] = {}
        self._rivals: dict[str, Any] = {}
        self._argument_default = options.get("argument_default")
        for parent in parents:
            self._actions.extend(parent._actions)
            self._defaults.update(parent._defaults)
            self._rivals.update(parent._rivals)

    def add_argument(self, *flags: str, action: Any = None, dest: Any = None, **options: Any) -> Any:
        option_strings = list(flags) if flags[0].startswith("-") else []
        if not option_strings:
            dest = flags[0]
            options["required"] = options.get("nargs") not in ("?", "*", REMAINDER)
        elif dest is None:
            dest = ([flag for flag in flags if flag.startswith("--")] or flags)[0].lstrip("-").replace("-", "_")
        if dest in self._defaults or self._argument_default is not None:
            options.setdefault("default", self._defaults.get(dest, self._argument_default))
        if action in ("store_true", "store_false"):
            options["const"] = action == "store_true"
            options.setdefault("default", action == "store_false")
        if action in ("store_true", "store_false", "store_const", "count", "help", "version"):
            options["nargs"] = 0
        if action is None or isinstance(action, str):
            action = _AppendAction if action == "append" else _CountAction if action == "count" else Action
        made = action(option_strings=option_strings, dest=dest, **options)
        self._actions.append(made)
        return made

    def add_argument_group(self, title: Any = None, description: Any = None, **options: Any) -> Any:
        self._action_groups.append(_Group(self, title))
        return self._action_groups[-1]

    def add_mutually_exclusive_group(self, required: bool = False) -> Any:
        return _Group(self, exclusive=True)

    def add_subparsers(self, dest: str = "_command", **options: Any) -> Any:
        self._actions.append(_SubParsersAction([], dest, nargs=REMAINDER, choices={}))
        return self._actions[-1]

    def set_defaults(self, **defaults: Any) -> None:
        self._defaults.update(defaults)
        for action in self._actions:
            if action.dest in defaults:
                action.default = defaults[action.dest]

    def get_default(self, dest: str) -> Any:
        for action in self._actions:
            if action.dest == dest and action.default is not None:
                return action.default
        return self._defaults.get(dest)

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        return self.parse_known_args(args, namespace)[0]

    parse_intermixed_args = parse_args

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words = sys.argv[1:] if args is None or not _gw.is_known(args) else args
        namespace = Namespace() if namespace is None else namespace
        settled = {action.dest: True for action in self._actions if hasattr(namespace, action.dest)}
        for action in self._actions:
            if not hasattr(namespace, action.dest) and action.default is not SUPPRESS:
                setattr(namespace, action.dest, action._default())
        for name, value in self._defaults.items():
            if not hasattr(namespace, name):
                setattr(namespace, name, value)
        rest = self._consume(list(words), namespace, settled)
        if args is None or not _gw.is_known(args) or isinstance(args, sys._CommandLine):
            self._vary(namespace, settled)
            return namespace, sys._CommandLine(rest)
        return namespace, rest

    def _vary(self, namespace: Any, settled: dict[str, bool]) -> None:
        for action in self._actions:
            if action.dest in settled or action.default is SUPPRESS:
                continue
            rivals = [rival for rival in self._rivals.get(action.dest, ()) if rival.dest != action.dest]
            if all(getattr(namespace, rival.dest, rival.default) == rival.default for rival in rivals):
                setattr(namespace, action.dest, action._varied(getattr(namespace, action.dest)))

    def _consume(self, words: list[Any], namespace: Any, settled: dict[str, bool]) -> list[Any]:
        """Applies the words, and returns those that no action takes."""
        positionals = [action for action in self._actions if not action.option_strings]
        rest = []
        while words:
            flag = None
            if _options.is_flag(words[0]):
                flag, equals, value = words[0].partition("=")
                action = self._action_for(flag)
                if action is not None:
                    words = [value, *words[1:]] if equals else words[1:]
            else:
                action = positionals.pop(0) if positionals else None
            if action is None:
                rest.append(words.pop(0))
                continue
            count = _count_values(action.nargs, words)
            values = [action._convert(word) for word in words[:count]]
            single = action.nargs in (None, "?")
            action(self, namespace, (values[0] if values else action.const) if single else values, flag)
            settled[action.dest] = True
            words = words[count:]
        for action in positionals:
            if action.nargs in ("*", REMAINDER) and action.default is None:
                action(self, namespace, [], None)
                settled[action.dest] = True
        return rest

    def _action_for(self, flag: str) -> Any:
        exact = [action for action in self._actions if flag in action.option_strings]
        if exact:
            return exact[-1]
        longer = [action for action in self._actions if any(name.startswith(flag) for name in action.option_strings)]
        return longer[0] if len(longer) == 1 else None

    def error(self, message: Any) -> None:
        _gw.exit()

    def exit(self, status: int = 0, message: Any = None) -> None:
        _gw.exit()

    def format_help(self, *arguments: Any) -> Any:
        return _gw.unknown()

    format_usage = print_help = print_usage = register = format_help


def _count_values(nargs: Any, words: list[Any]) -> int:
    if nargs == REMAINDER:
        return len(words)
    most = len(words) if nargs in ("*", "+") else 1 if nargs in (None, "?") else nargs
    count = 0
    while count < min(most, len(words)) and not _options.is_flag(words[count]):
        count += 1
    return count
