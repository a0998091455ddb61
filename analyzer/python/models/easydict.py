from typing import Any

from . import _gw


class EasyDict(dict[Any, Any]):
    """A dict whose keys are attributes too, as are those of the dicts inside it. Other config classes build on it."""

    def __init__(self, mapping: Any = None, /, **named: Any) -> None:
        if mapping is not None:
            self._merge(dict(mapping) if _gw.is_known(mapping) and not isinstance(mapping, dict) else mapping)
        self._merge(named)

    def _lose_track(self) -> None:
        """Values came from a source that is not known. The defaults stand, and any other key may be there."""
        object.__setattr__(self, "_incomplete", True)

    _incomplete = False

    def _nested(self, mapping: Any) -> Any:
        return type(self)(mapping)

    def _wrap(self, value: Any) -> Any:
        if not _gw.is_known(value) or isinstance(value, EasyDict):
            return value
        if isinstance(value, dict):
            return self._nested(value)
        return [self._wrap(item) for item in value] if isinstance(value, list) else value

    def __missing__(self, key: Any) -> Any:
        if not self._incomplete:
            raise KeyError(key)
        value = self[key] = _gw.unknown()
        return value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not (name in self or self._incomplete):
            raise AttributeError(name)
        return self[name]

    def __setitem__(self, key: Any, value: Any) -> None:
        dict.__setitem__(self, key, self._wrap(value))

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        del self[name]

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self or self._incomplete else default

    def update(self, mapping: Any = (), /, **named: Any) -> None:
        if not _gw.is_known(mapping):
            self._lose_track()
            return
        for key, value in dict(mapping, **named).items():
            self[key] = value

    def _merge(self, other: Any) -> None:
        if not _gw.is_known(other):
            self._lose_track()
            return
        if isinstance(other, EasyDict) and other._incomplete:
            self._lose_track()
        for key, value in dict.items(other or {}):
            mine: Any = dict.get(self, key)
            if _is_dict(mine) and _is_dict(value):
                mine._merge(value)
            elif _is_dict(value):
                dict.__setitem__(self, key, self._nested(value))
            else:
                self[key] = value

    def _put(self, path: str, value: Any) -> None:
        for key in path.split(".")[::-1]:
            value = {key: value}
        self._merge(value)

    def copy(self) -> Any:
        return _gw.copy(self, False)

    def _plain(self) -> Any:
        return _gw.copy(self, False) if self._incomplete else {key: _plain(self[key]) for key in self}


def _is_dict(value: Any) -> bool:
    return _gw.is_known(value) and isinstance(value, dict)


def _plain(value: Any) -> Any:
    if not _gw.is_known(value):
        return value
    if isinstance(value, EasyDict):
        return value._plain()
    return [_plain(item) for item in value] if isinstance(value, list) else value
