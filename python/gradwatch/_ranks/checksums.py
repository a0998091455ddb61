"""Checksums of tensors, computed where the tensors are. Equal bits give equal sums on every device."""

from __future__ import annotations

import hashlib
from array import array
from collections.abc import Sequence

import torch

from .._internals import Tensor
from .memory import addresses_of

_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def can_sum(tensor: Tensor) -> bool:
    return bool(addresses_of(tensor)) and tensor.element_size() in _INTEGERS and not tensor.is_conj()


def _gather(scalars: list[Tensor]) -> Tensor:
    if not scalars:
        return torch.empty(0, dtype=torch.int64, device="cpu")
    return torch.stack([scalar.to(scalars[0].device, torch.int64) for scalar in scalars])


def sums_of(tensors: Sequence[Tensor]) -> Tensor:
    """One number for each tensor that `can_sum`, without a wait."""
    return sums_of_all(list(filter(can_sum, tensors)))


def sums_of_all(tensors: Sequence[Tensor]) -> Tensor:
    """A sum that wraps around needs no wider copy, and does not depend on the order of its terms."""
    views = [tensor.detach().view(_INTEGERS[tensor.element_size()]) for tensor in tensors]
    return _gather([view.sum(dtype=view.dtype) for view in views])


def nonzero_flags(tensors: Sequence[Tensor]) -> Tensor:
    return _gather([tensor.detach().any() for tensor in tensors])


def read(*vectors: Tensor) -> list[list[int]]:
    """Waits for the device once."""
    filled = [vector for vector in vectors if len(vector)]
    values = iter(torch.cat([vector.to(filled[0].device) for vector in filled]).tolist() if filled else ())
    return [[next(values) for _ in range(len(vector))] for vector in vectors]


def digest(sums: Sequence[int]) -> int:
    return int.from_bytes(hashlib.blake2b(array("q", sums).tobytes(), digest_size=8).digest(), "little")
