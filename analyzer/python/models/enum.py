from typing import Any

from . import _gw


class auto:
    pass


class EnumMeta(type):
    def __init__(cls, name: str, bases: Any, namespace: dict[str, Any]) -> None:
        cls.__members__: dict[str, Any] = {}
        for key, value in list(namespace.items()):
            if key.startswith("_") or callable(value) or isinstance(value, (property, classmethod, staticmethod)):
                continue
            if isinstance(value, auto):
                value = key.lower() if getattr(cls, "_counts_in_words", False) else len(cls.__members__) + 1
            member: Any = object.__new__(cls)  # type: ignore[arg-type]
            member.name = member._name_ = key
            member.value = member._value_ = value
            cls.__members__[key] = member
            setattr(cls, key, member)

    def __call__(cls: Any, value: Any, names: Any = None) -> Any:
        if names is not None or not _gw.is_known(value):
            return _gw.unknown()
        for member in cls.__members__.values():
            if member is value or member.value == value:
                return member
        if hasattr(cls, "_missing_"):
            return cls._missing_(value)
        raise ValueError(value)

    def __getitem__(cls, name: str) -> Any:
        return cls.__members__[name]

    def __iter__(cls) -> Any:
        return iter(list(cls.__members__.values()))

    def __len__(cls) -> int:
        return len(cls.__members__)


EnumType = EnumMeta


class Enum(metaclass=EnumMeta):
    name: str
    value: Any

    def __eq__(self, other: Any) -> Any:
        """A member of `class Color(str, Enum)` also equals its value."""
        if not _gw.is_known(other):
            return _gw.unknown()
        if isinstance(other, Enum):
            return self is other
        return isinstance(self, (str, int, IntEnum, StrEnum)) and self.value == other

    def __hash__(self) -> int:
        return hash(self.value)

    def __str__(self) -> str:
        return type(self).__name__ + "." + self.name


class IntEnum(Enum):
    def __int__(self) -> Any:
        return self.value

    __index__ = __int__


class StrEnum(Enum):
    _counts_in_words = True

    def __str__(self) -> Any:
        return self.value
