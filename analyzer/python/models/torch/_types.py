"""Devices and dtypes. A tensor's own dtype is unknown."""

from typing import Any

from .. import _gw
from ._common import Inert, Scope


class dtype(Inert):
    pass


class AbsentDevice(Inert):
    """The package of any accelerator but the GPU."""

    def is_available(self) -> bool:
        return False


class device(Scope):
    def __init__(self, type: Any = "cuda", index: Any = None) -> None:
        if isinstance(type, device) and _gw.is_known(type):
            type, index = type.type, type.index
        self.type: Any = type.split(":")[0] if _gw.is_known(type) and isinstance(type, str) else "cuda"
        self.index: Any = _gw.unknown() if index is None else index

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, device) and self.type == other.type


own_device = device("cuda", _gw.rank())
