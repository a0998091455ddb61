from typing import Any

from . import _gw


class _Missing:
    pass


MISSING = _Missing()


class Field:
    def __init__(self, *, default: Any = MISSING, default_factory: Any = MISSING, **options: Any) -> None:
        self.name = ""
        self.type: Any = None
        self.default = default
        self.default_factory = default_factory
        self.init = options.get("init", True)
        self.kw_only = options.get("kw_only", False)
        self.metadata = options.get("metadata") or {}

    def _required(self) -> bool:
        return self.default is MISSING and self.default_factory is MISSING

    def _default(self) -> Any:
        return self.default if self.default_factory is MISSING else self.default_factory()


field = Field


def _collect_fields(cls: Any) -> dict[str, Field]:
    found: dict[str, Field] = {}
    for base in cls.__mro__[:0:-1]:
        found.update(vars(base).get("__dataclass_fields__", {}))
    for name, kind in vars(cls).get("__annotations__", {}).items():
        if name == "_":
            continue
        default = getattr(cls, name, MISSING)
        made = default if _gw.is_known(default) and isinstance(default, Field) else Field(default=default)
        made.name, made.type = name, kind
        if made.default is not MISSING:
            setattr(cls, name, made.default)
        found[name] = made
    return found


def _initializer(all_fields: dict[str, Field]) -> Any:
    def initialize(self: Any, /, *values: Any, **named: Any) -> None:
        if values:
            named.update(zip([name for name, each in all_fields.items() if each.init and not each.kw_only], values))
        for name, each in all_fields.items():
            if name in named:
                object.__setattr__(self, name, named.pop(name))
            elif not each._required():
                object.__setattr__(self, name, each._default())
            elif each.init:
                object.__setattr__(self, name, _gw.unknown())
        for name, value in named.items():  # Models of libraries declare only the fields that matter.
            object.__setattr__(self, name, value)
        if hasattr(self, "__post_init__"):
            wanted = [name for name, _, _, _ in _gw.signature(self.__post_init__) if name in all_fields]
            self.__post_init__(*[getattr(self, name) for name in wanted])

    return initialize


def dataclass(cls: Any = None, /, *, init: bool = True, **options: Any) -> Any:
    if cls is None:
        return lambda cls: dataclass(cls, init=init)
    cls.__dataclass_fields__ = _collect_fields(cls)
    if init and "__init__" not in vars(cls):
        cls.__init__ = _initializer(cls.__dataclass_fields__)
    return cls


def is_dataclass(value: Any) -> bool:
    return _gw.is_known(value) and hasattr(value if isinstance(value, type) else type(value), "__dataclass_fields__")


def fields(value: Any) -> Any:
    return tuple(value.__dataclass_fields__.values())


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if not _gw.is_known(value):
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def asdict(value: Any, **options: Any) -> Any:
    if not _gw.is_known(value):
        return value
    return {name: _plain(getattr(value, name)) for name in value.__dataclass_fields__}


def astuple(value: Any) -> Any:
    return tuple(asdict(value).values())


def replace(value: Any, /, **changes: Any) -> Any:
    if not _gw.is_known(value):
        return value
    return type(value)(**{**{each.name: getattr(value, each.name) for each in fields(value) if each.init}, **changes})
