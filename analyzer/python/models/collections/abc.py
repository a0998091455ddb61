from typing import Any

from ..abc import _Structural


class Iterable(metaclass=_Structural):
    _builtins: Any = (list, tuple, dict, set, str, range)
    _method: Any = "__iter__"


class Iterator(metaclass=_Structural):
    _method = "__next__"

    def __iter__(self) -> Any:
        return self


class Sized(metaclass=_Structural):
    _builtins = (list, tuple, dict, set, str, range)
    _method = "__len__"


Collection = Container = Sized


class Callable(metaclass=_Structural):
    _method = "__call__"


class Set(metaclass=_Structural):
    _builtins = (set, frozenset)


class Sequence(metaclass=_Structural):
    _builtins: Any = (list, tuple, str, range)

    def __iter__(self: Any) -> Any:
        return (self[index] for index in range(len(self)))


class MutableSequence(Sequence):
    _builtins = (list,)

    def append(self: Any, item: Any) -> None:
        self.insert(len(self), item)


class Mapping(metaclass=_Structural):
    _builtins = (dict,)

    def __contains__(self: Any, key: Any) -> bool:
        return key in list(self)

    def get(self: Any, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def keys(self: Any) -> Any:
        return list(self)

    def values(self: Any) -> Any:
        return [self[key] for key in self]

    def items(self: Any) -> Any:
        return [(key, self[key]) for key in self]


class MutableMapping(Mapping):
    _builtins = (dict,)

    def update(self: Any, other: Any = (), /, **named: Any) -> None:
        for key, value in dict(other, **named).items():
            self[key] = value

    def setdefault(self: Any, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self: Any, key: Any, *default: Any) -> Any:
        if default and key not in self:
            return default[0]
        value = self[key]
        del self[key]
        return value
