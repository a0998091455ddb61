"""Graphs, as holders of tensors."""

from typing import Any

from .. import _gw
from ..torch._common import Inert


class Data(Inert):
    def __init__(self, x: Any = None, edge_index: Any = None, *args: Any, **attributes: Any) -> None:
        self.x = x
        self.edge_index = edge_index
        for name, value in attributes.items():
            setattr(self, name, value)

    def to(self, *args: Any, **kwargs: Any) -> Any:
        return self

    cuda = cpu = to


def __getattr__(name: str) -> Any:
    return _gw.unknown()
