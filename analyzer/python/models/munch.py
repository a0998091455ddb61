from typing import Any

from .easydict import EasyDict


class Munch(EasyDict):
    @classmethod
    def fromDict(cls, mapping: Any) -> Any:
        return cls(mapping)

    def toDict(self) -> Any:
        return self._plain()


munchify = Munch
