"""einops. A pattern decides between a view and a copy, and only a copy cannot accuse correct code."""

from typing import Any

from .. import _gw
from ..torch import einsum as torch_einsum
from ..torch._common import data

parse_shape = asnumpy = data


def rearrange(tensor: Any, *args: Any, **sizes: Any) -> Any:
    return _gw.compute("rearrange", tensor) if _gw.is_known(tensor) or _gw.is_unseen(tensor) else _gw.unknown()


repeat = reduce = rearrange


def einsum(*tensors_and_pattern: Any) -> Any:
    return torch_einsum(tensors_and_pattern[-1], *tensors_and_pattern[:-1])


def pack(tensors: Any, pattern: Any) -> Any:
    return _gw.compute("pack", tensors), [_gw.unknown() for _ in tensors]


def unpack(tensor: Any, packed_shapes: Any, pattern: Any) -> Any:
    return [_gw.compute("unpack", tensor) for _ in packed_shapes]
