"""Which tensors can be looked at, and where their memory lies."""

from __future__ import annotations

import torch

from .._internals import Tensor, storage_of


def is_ordinary(tensor: Tensor) -> bool:
    """Dense, and of no subclass that runs code of its own, such as DTensor."""
    hooks = ("__torch_function__", "__torch_dispatch__")
    kind = type(tensor)
    is_simple = kind is torch.Tensor or all(getattr(kind, hook) is getattr(torch.nn.Parameter, hook) for hook in hooks)
    return is_simple and tensor.layout is torch.strided and not tensor.is_nested and not tensor.is_meta


def addresses_of(tensor: Tensor) -> range:
    """From its first byte to its last. Empty if it cannot be read, as when sharding has freed its storage."""
    if not is_ordinary(tensor) or tensor.numel() == 0:
        return range(0)
    try:
        start, room = tensor.data_ptr(), storage_of(tensor).nbytes()
    except RuntimeError:  # the wrappers of torch.func, and lazy devices
        return range(0)
    elements = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    is_whole = (tensor.storage_offset() + elements) * tensor.element_size() <= room
    return range(start, start + elements * tensor.element_size() * is_whole)
