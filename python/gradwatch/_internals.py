"""PyTorch's private interfaces, behind names that mean the same in every version. Each is probed, not assumed."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any, Callable

import torch
from torch.multiprocessing.reductions import StorageWeakRef

Tensor = Any
Node = Any  # of autograd's graph

OLDEST_TESTED, NEWEST_TESTED = (1, 13), (2, 13)


def _parse_version(text: str) -> tuple[int, int]:
    match = re.match(r"(\d+)\.(\d+)", text)
    return (int(match[1]), int(match[2])) if match else (0, 0)


VERSION = _parse_version(str(torch.__version__))

# True while torch.compile or torch.export traces the caller.
is_compiling: Callable[[], bool] = (
    getattr(getattr(torch, "compiler", None), "is_compiling", None)
    or getattr(torch._utils, "is_compiling", None)
    or (lambda: False)
)
is_jit_tracing: Callable[[], bool] = torch._C._is_tracing

# Orders writes against the nodes that saved a tensor. Autograd's own counter, where Python can read it, dates every
# node for free; it counts for each thread apart.
DATES_NODES = hasattr(torch.autograd, "_get_sequence_nr")
now: Callable[[], int] = torch.autograd._get_sequence_nr if DATES_NODES else itertools.count().__next__

storage_of: Callable[[Tensor], Any] = getattr(torch.Tensor, "untyped_storage", None) or torch.Tensor._storage
storage_id: Callable[[Tensor], int] = getattr(torch._C, "_storage_id", lambda tensor: storage_of(tensor)._cdata)

_COUNTS_USES = hasattr(torch.Tensor, "_use_count") and hasattr(torch._C, "_storage_Use_Count")


def pin_storage_id(tensor: Tensor) -> Any:
    """Keeps the storage's id from being reused, but not its data from being freed. `expired()` tells when it was."""
    return StorageWeakRef(storage_of(tensor))


def use_count(tensor: Tensor) -> int:
    return int(tensor._use_count()) if _COUNTS_USES else 0


def _idle_storage_uses() -> int:
    """Some versions count the Python object that pinning leaves behind."""
    tensor = torch.empty(1, device="cpu")
    pin_storage_id(tensor)
    return int(torch._C._storage_Use_Count(storage_id(tensor)))


_IDLE_STORAGE_USES = _idle_storage_uses() if _COUNTS_USES else 0


def may_be_saved(tensors: Sequence[Tensor], idle_uses: Sequence[int]) -> list[bool]:
    """For each tensor, False only if no graph can hold it or a view of it."""
    if not _COUNTS_USES:
        return [True] * len(tensors)
    uses = map(torch.Tensor._use_count, tensors)
    storage_uses = map(torch._C._storage_Use_Count, map(storage_id, tensors))
    return [own > idle or shared > _IDLE_STORAGE_USES for own, idle, shared in zip(uses, idle_uses, storage_uses)]


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, (tuple, list)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


def is_ordinary_type(tensor: Tensor) -> bool:
    """Whether the tensor can be looked at without running the code of a subclass."""
    kind = type(tensor)
    if kind is torch.Tensor or kind is torch.nn.Parameter:
        return True
    hooks = ("__torch_function__", "__torch_dispatch__")
    return all(getattr(kind, hook, None) is getattr(torch.nn.Parameter, hook) for hook in hooks)


def is_plain(tensor: Tensor) -> bool:
    """Whether the tensor has ordinary memory and a version."""
    if not is_ordinary_type(tensor) or tensor.layout is not torch.strided:
        return False
    if tensor.is_meta or tensor.is_nested or tensor.is_inference() or tensor._is_zerotensor():
        return False
    try:
        tensor.data_ptr()
    except RuntimeError:  # the wrappers of torch.func, and lazy devices
        return False
    return True


def byte_range(tensor: Tensor) -> range:
    """From the tensor's first byte in its storage to its last."""
    first = tensor.storage_offset()
    span = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride())) + 1 if tensor.numel() else 0
    return range(first * tensor.element_size(), (first + span) * tensor.element_size())


def has_data(tensor: Tensor) -> bool:
    """Sharding and reversible layers shrink a saved tensor's storage to nothing, and reading it then would crash."""
    return bool(storage_of(tensor).nbytes() >= byte_range(tensor).stop)


def is_capturing() -> bool:
    """Whether an accelerator is recording a graph, so that nothing may wait for it."""
    for name in ("cuda", "xpu", getattr(torch._C, "_get_privateuse1_backend_name", str)()):
        device = vars(torch).get(name)
        ask = getattr(device, "is_current_stream_capturing", None)
        if ask is not None and getattr(device, "is_initialized", bool)() and ask():
            return True
    return False


def has_compiled_code() -> bool:
    dynamo = vars(torch).get("_dynamo")  # torch's own __getattr__ would import it, which takes seconds
    counters = getattr(getattr(dynamo, "utils", None), "counters", {})
    return bool(counters.get("stats"))


# The methods of ProcessGroup, with the kind of collective. Each writes its first argument.
COLLECTIVES = {
    **dict.fromkeys(("allreduce", "allreduce_coalesced"), "all_reduce"),
    **dict.fromkeys(("allgather", "_allgather_base", "all_gather_single"), "all_gather"),
    **dict.fromkeys(("reduce_scatter", "_reduce_scatter_base", "reduce_scatter_single"), "reduce_scatter"),
    **dict.fromkeys(("alltoall", "alltoall_base", "all_to_all_single"), "all_to_all"),
    **{name: name for name in ("broadcast", "reduce", "scatter")},
}
