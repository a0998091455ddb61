"""PyTorch's private interfaces, behind names that mean the same in every version. Each is probed, not assumed."""

from __future__ import annotations

import re
from typing import Any, Callable

import torch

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

TENSOR_BASE = getattr(torch._C, "TensorBase", None) or torch._C._TensorBase

storage_of: Callable[[Tensor], Any] = getattr(torch.Tensor, "untyped_storage", None) or torch.Tensor._storage
storage_id: Callable[[Tensor], int] = getattr(torch._C, "_storage_id", lambda tensor: storage_of(tensor)._cdata)


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, (tuple, list)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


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
