from typing import Any

from .easydict import EasyDict


class Dict(EasyDict):
    """A key that is missing appears when it is read, as an empty Dict."""

    def __missing__(self, key: Any) -> Any:
        if self._incomplete:
            return super().__missing__(key)
        self[key] = {}
        return self[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]

    def to_dict(self) -> Any:
        return self._plain()
