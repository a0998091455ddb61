"""What every option parser shares: which values an option takes when the command line does not name it.

    --amp, a flag            off, and on
    --norm, with choices     each of them
    --lr, a free number      its default
    --data, required         unknown
    --gpus, default 1        1, and the world size
    --config, no default     a few of the project's config files

The evaluator follows all of these at once, and keeps only the defaults if the user gave the arguments.
"""

from typing import Any

from . import _gw
from .os.path import dirname, join

_MOST_CHOICES = 8
_MOST_CONFIGS = 3
_CONFIG_FOLDERS = ("configs", "config", "options", "cfgs", "cfg", "conf", "confs", "experiments")

_PROCESS_COUNT = (
    "^(world_?size|gpus|devices|n_?procs?(_per_node)?|num_proc(ess(es)?)?_per_node"
    "|(n|num|number_of)_?(gpus?|devices)(_per_node)?|gpus?_(num|count|per_node))$"
)
_DEVICE_LIST = "^(gpus|devices|(gpu|device)_?(ids|list))$"
_PARALLEL_FLAG = (
    "^((use|is|enable|with|do)_)?(ddp|dist|distributed|multi_?gpus?|multiprocessing_distributed|distributed_training)$"
)
_ACCUMULATION = "accum|^(update_freq|grad_acc(_steps)?|iter_size)$"
_INPUT_PATH = (  # Scripts check by hand that one of these is given.
    "^(dataset_name|(train(ing)?_?)?data(set)?_?(dir|path|root|file)|train_(data|file|dir)|validation_file"
    "|(pretrained_)?model_name_or_path|base_model|output_dir)$"
)
_CONFIG_PATH = "^(opt|options|(config|cfg|conf|yaml)s?(_?(file|path))?)$"


def _is(pattern: str, name: str) -> bool:
    return _gw.matches(pattern, name) is not None


def _plain_name(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_").rpartition(".")[2].lower()


def vary(
    flag: str, default: Any, choices: Any = None, required: bool = False, kind: Any = None, key: Any = None
) -> Any:
    """The value of an option that was not given. `key` is its name in the program, where that is not the flag's."""
    name = _plain_name(key or flag)
    if name == "local_rank":
        return _gw.rank()
    if not _gw.is_known(default):
        return default
    parallel = _parallel_value(name, default, kind)
    if parallel is not None:
        return parallel if required else _gw.needed_option(flag, default, [parallel])
    if isinstance(default, bool) or kind is bool:
        return (_gw.needed_option if name == "do_train" else _gw.option)(flag, default, [not default])
    if choices is not None and _gw.is_known(choices):
        return _choose(flag, default, list(choices), required)
    if default == -1 and name in ("rank", "node_rank"):
        return 0
    if default == 1 and _is(_ACCUMULATION, name):
        return _gw.option(flag, 1, [2])
    if isinstance(default, str) and default.endswith((".yaml", ".yml")) and not _gw.is_file(default):
        paths = _shipped_configs() if _is(_CONFIG_PATH, name) or "config" in default else []
        return _gw.option(flag, paths[0], paths[1:]) if paths and _gw.arguments() is None else default
    if default in (None, "") and _gw.arguments() is None:
        paths = _shipped_configs() if _is(_CONFIG_PATH, name) else []
        if paths:
            return _gw.option(flag, paths[0], paths[1:])
        required = required or _is(_INPUT_PATH, name)
    return _gw.unknown() if required else default


def vary_in_config(flag: str, default: Any) -> Any:
    """For a value in a config that the command line can override: only inputs and what makes the job parallel."""
    if default is None and _gw.arguments() is None and _is(_INPUT_PATH, _plain_name(flag)):
        return _gw.unknown()
    parallel = _parallel_value(_plain_name(flag), default, None) if _gw.is_known(default) else None
    return default if parallel is None else _gw.needed_option(flag, default, [parallel])


def _parallel_value(name: str, default: Any, kind: Any) -> Any:
    """The value that makes the job parallel, or None if this is no such option."""
    if name == "launcher":
        return "pytorch" if default in (None, "none") else None
    if default == 1 and name in ("nodes", "nnodes", "num_nodes", "n_nodes"):
        return 2
    if default == "0" and _is(_DEVICE_LIST, name):
        return "0,1"
    if not (isinstance(default, int) or (default is None and kind in (int, bool))):
        return None
    if _is(_PROCESS_COUNT, name) and not isinstance(default, bool):
        return _gw.world_size()
    return True if not default and _is(_PARALLEL_FLAG, name) else None


def _choose(flag: str, default: Any, choices: list[Any], required: bool) -> Any:
    if required and choices:
        default = "train" if "train" in choices else choices[0]
    if len(choices) > _MOST_CHOICES:
        return default
    return _gw.option(flag, default, [choice for choice in choices if choice != default])


def _configs_under(folder: str, depth: int) -> list[str]:
    found = []
    for name in _gw.list_folder(folder) or []:
        if name.endswith((".yaml", ".yml", ".json")):
            found.append(join(folder, name))
        elif depth and "." not in name and len(found) < 40 and not _is("^_|test|eval|infer|data", name):
            found.extend(_configs_under(join(folder, name), depth - 1))
    return found


def _shipped_configs() -> list[str]:
    for root in ("", dirname(_gw.script_path())):
        for folder in _CONFIG_FOLDERS:
            paths = _configs_under(join(root, folder), 3)
            if paths:
                return ([path for path in paths if "train" in path[len(root) :]] or paths)[:_MOST_CONFIGS]
    return []


def is_flag(word: Any) -> bool:
    return _gw.is_known(word) and _is("^--?[A-Za-z_]", word)


def literal(word: Any) -> Any:
    """What a word means to a parser that has no type for it."""
    if not _gw.is_known(word) or not word:
        return word
    if word in ("None", "null"):
        return None
    if _is(r"^[-+]?\d+$", word):
        return int(word)
    if _is(r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$", word):
        return float(word)
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    if word[0] in "[(":
        return [literal(item.strip()) for item in word[1:-1].split(",") if item.strip()]
    return word[1:-1] if word[0] in "'\"" else word


def named_words(words: Any) -> tuple[dict[str, Any], list[Any]]:
    """Splits `a --x-y 1 --z=2 --on` into {"x_y": "1", "z": "2", "on": "True"} and ["a"]."""
    named: dict[str, Any] = {}
    rest = []
    waiting = None
    for word in words:
        if is_flag(word):
            flag, equals, value = word.partition("=")
            name = flag.lstrip("-").replace("-", "_")
            named[name] = value if equals else "True"
            waiting = None if equals else name
        elif waiting is None:
            rest.append(word)
        else:
            named[waiting] = word
            waiting = None
    return named, rest


def value_of(
    named: dict[str, Any], name: str, default: Any, choices: Any = None, required: bool = False, kind: Any = None
) -> Any:
    """The option `--name`, for a parser that makes its options from a signature or a class."""
    if name in named:
        return named[name] if kind is str else literal(named[name])
    if "no" + name in named or "no_" + name in named:
        return False
    return vary("--" + name, default, choices, required, kind)
