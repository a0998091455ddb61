"""One GPU for each rank."""

from typing import Any

from ... import _gw
from .._common import Inert, InertScope
from .._tensor import Tensor

FloatTensor = DoubleTensor = HalfTensor = LongTensor = IntTensor = ByteTensor = BoolTensor = Tensor
device = device_of = stream = graph = Stream = InertScope
Event = CUDAGraph = Inert
device_count = _gw.world_size
current_device = _gw.rank


class OutOfMemoryError(RuntimeError):
    pass


def is_available() -> bool:
    return True


def __getattr__(name: str) -> Any:
    return _gw.unknown()
