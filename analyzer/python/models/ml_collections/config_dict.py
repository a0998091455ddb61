from typing import Any

from ..contextlib import nullcontext
from ..easydict import EasyDict

_flat = True


class ConfigDict(EasyDict):
    def __init__(self, initial_dictionary: Any = None, **options: Any) -> None:
        super().__init__(initial_dictionary)

    def update(self, mapping: Any = (), /, **named: Any) -> None:
        self._merge(mapping)
        self._merge(named)

    def to_dict(self) -> Any:
        return self._plain()

    def lock(self) -> Any:
        return self

    unlock = lock

    def unlocked(self) -> Any:
        return nullcontext(self)


FrozenConfigDict = ConfigDict


def create(**values: Any) -> ConfigDict:
    return ConfigDict(values)


def placeholder(field_type: Any, required: bool = False) -> None:
    return None
