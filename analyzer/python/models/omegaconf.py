"""Interpolations stay in a config as text, and are resolved when they are read."""

from typing import Any

from . import _gw, _options, dataclasses, os, sys, yaml
from .contextlib import nullcontext
from .easydict import EasyDict, _is_dict, _plain

_flat = True
MISSING = "???"
ListConfig = list
open_dict = read_write = nullcontext
_ABSENT = object()
_resolvers: dict[str, Any] = {"oc.env": os.getenv, "env": os.getenv}


class DictConfig(EasyDict):
    _parent: Any = None

    def __init__(self, content: Any = None, **options: Any) -> None:
        super().__init__(_as_mapping(content))

    def _nested(self, mapping: Any) -> Any:
        child = DictConfig(mapping)
        object.__setattr__(child, "_parent", self)
        return child

    def _wrap(self, value: Any) -> Any:
        if _is_dict(value) or dataclasses.is_dataclass(value):
            return self._nested(value)
        return (
            [self._wrap(item) for item in value] if _gw.is_known(value) and isinstance(value, (list, tuple)) else value
        )

    def __getitem__(self, key: Any) -> Any:
        return self._resolve(dict.get(self, key) if key in self else self.__missing__(key))

    def __iter__(self) -> Any:
        return iter(list(dict.keys(self)))

    def items(self) -> Any:
        return [(key, self[key]) for key in self]

    def values(self) -> Any:
        return [self[key] for key in self]

    def pop(self, key: Any, default: Any = None) -> Any:
        return self._resolve(dict.pop(self, key, default))

    def copy(self) -> Any:
        copied = DictConfig(self)
        object.__setattr__(copied, "_parent", self._parent)
        return copied

    def merge_with(self, *others: Any) -> None:
        for other in others:
            self._merge(_as_mapping(other))

    def merge_with_dotlist(self, dotlist: Any) -> None:
        for word in dotlist if dotlist is not None and _gw.is_known(dotlist) else ():
            path, _, value = word.partition("=")
            self._put(path, _options.literal(value))

    def _resolve(self, value: Any) -> Any:
        if not _gw.is_known(value):
            return value
        if isinstance(value, list):
            return [self._resolve(item) for item in value] if any(_is_link(item) for item in value) else value
        if not _is_link(value):
            return _gw.unknown() if isinstance(value, str) and value == MISSING else value
        before, _, rest = value.rpartition("${")  # The last one holds no other.
        inside, _, after = rest.partition("}")
        target = self._follow(inside.strip())
        return self._resolve(before + str(target) + after) if before or after else target

    def _follow(self, link: str) -> Any:
        name, colon, arguments = link.partition(":")
        if colon:
            words = [_options.literal(word.strip()) for word in arguments.split(",")]
            if name == "oc.select":
                return self._select(words[0], words[1] if words[1:] else None, from_root=True)
            found = _resolvers[name](*words) if name in _resolvers else None
            return _gw.unknown() if found is None else found
        return self._select(link, _gw.unknown(), from_root=True)

    def _select(self, path: str, default: Any, from_root: bool = False) -> Any:
        node: Any = self
        dots = len(path) - len(path.lstrip("."))
        while from_root and node._parent is not None and dots != 1:
            node, dots = node._parent, dots - 1
        for key in path.lstrip(".").replace("[", ".").replace("]", "").split("."):
            if not _gw.is_known(node):
                return node
            if isinstance(node, list):
                node = node[int(key)]
            else:
                node = node.get(key, _ABSENT) if isinstance(node, dict) else _ABSENT
        return default if _gw.is_known(node) and node is _ABSENT else node


def _is_link(value: Any) -> bool:
    return _gw.is_known(value) and isinstance(value, str) and "${" in value


def _as_mapping(value: Any) -> Any:
    if not dataclasses.is_dataclass(value):
        return value
    if not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return {each.name: MISSING if each._required() else each._default() for each in dataclasses.fields(value)}


class _OmegaConf:
    def create(self, content: Any = None, **options: Any) -> Any:
        if _gw.is_known(content) and isinstance(content, str):
            content = yaml.load(content)
        if _gw.is_known(content) and isinstance(content, (list, tuple)):
            return DictConfig()._wrap(content)
        return DictConfig(content)

    structured = create

    def load(self, file: Any) -> Any:
        return self.create(yaml.load(_text_of(file)))

    def merge(self, *configs: Any) -> Any:
        merged = DictConfig()
        merged.merge_with(*configs)
        return merged

    unsafe_merge = merge

    def from_dotlist(self, dotlist: Any) -> Any:
        config = DictConfig()
        config.merge_with_dotlist(dotlist)
        return config

    def from_cli(self, args_list: Any = None) -> Any:
        return self.from_dotlist(sys.argv[1:] if args_list is None else args_list)

    def to_container(self, config: Any, **options: Any) -> Any:
        return _plain(config)

    def to_object(self, config: Any) -> Any:
        return config

    def select(self, config: Any, key: str, default: Any = None, **options: Any) -> Any:
        return config._select(key, default)

    def update(self, config: Any, key: str, value: Any = None, **options: Any) -> None:
        config._put(key, value)

    def is_dict(self, value: Any) -> bool:
        return isinstance(value, DictConfig)

    def is_list(self, value: Any) -> bool:
        return isinstance(value, list)

    def is_config(self, value: Any) -> bool:
        return isinstance(value, (DictConfig, list))

    def is_missing(self, config: Any, key: str) -> bool:
        return False

    def register_new_resolver(self, name: str, resolver: Any, **options: Any) -> None:
        _resolvers[name] = _gw.unknown() if name == "eval" else resolver

    register_resolver = register_new_resolver

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()


def _text_of(file: Any) -> Any:
    return _gw.read_text(file) if isinstance(file, str) or hasattr(file, "__fspath__") else file.read()


OmegaConf = _OmegaConf()
