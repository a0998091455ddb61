from typing import Any

from . import abc as abc
from .abc import Callable as Callable
from .abc import Iterable as Iterable
from .abc import Mapping as Mapping
from .abc import MutableMapping as MutableMapping
from .abc import Sequence as Sequence


class OrderedDict(dict[Any, Any]):
    pass


class defaultdict(dict[Any, Any]):
    def __init__(self, default_factory: Any = None, /, *items: Any, **named: Any) -> None:
        super().__init__(*items, **named)
        self.default_factory = default_factory

    def __missing__(self, key: Any) -> Any:
        if self.default_factory is None:
            raise KeyError(key)
        value = self[key] = self.default_factory()
        return value


class UserDict(dict[Any, Any]):
    @property
    def data(self) -> Any:
        return self


class UserList(list[Any]):
    @property
    def data(self) -> Any:
        return self


def ChainMap(*maps: Any) -> Any:
    return {key: value for mapping in maps[::-1] for key, value in mapping.items()}


class deque(list[Any]):
    def __init__(self, iterable: Any = (), maxlen: Any = None) -> None:
        super().__init__(iterable)
        self.maxlen = maxlen

    def append(self, item: Any) -> None:
        super().append(item)
        if self.maxlen is not None and len(self) > self.maxlen:
            self.pop(0)

    def appendleft(self, item: Any) -> None:
        self.insert(0, item)
        if self.maxlen is not None and len(self) > self.maxlen:
            self.pop()

    def popleft(self) -> Any:
        return self.pop(0)


class _Record(tuple[Any, ...]):
    _fields: tuple[str, ...] = ()
    _field_defaults: dict[str, Any] = {}

    def __init_subclass__(cls) -> None:
        """As typing.NamedTuple."""
        names = vars(cls).get("__annotations__")
        if names and not cls._fields:
            cls._fields = tuple(names)
            cls._field_defaults = {name: vars(cls)[name] for name in names if name in vars(cls)}

    def __new__(cls, /, *values: Any, **named: Any) -> Any:
        rest = [named.get(name, cls._field_defaults.get(name)) for name in cls._fields[len(values) :]]
        return tuple.__new__(cls, [*values, *rest])

    def __init__(self, /, *values: Any, **named: Any) -> None:
        for name, value in zip(self._fields, self):
            setattr(self, name, value)

    @classmethod
    def _make(cls, values: Any) -> Any:
        return cls(*values)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self))

    def _replace(self, /, **changes: Any) -> Any:
        return type(self)(**{**self._asdict(), **changes})


def namedtuple(typename: str, field_names: Any, *, defaults: Any = None, **options: Any) -> Any:
    names = field_names.replace(",", " ").split() if isinstance(field_names, str) else list(field_names)

    class Record(_Record):
        _fields = tuple(names)
        _field_defaults = dict(zip(names[::-1], list(defaults or ())[::-1]))

    Record.__name__ = typename
    return Record
