"""Looks at the tensors that a node saved, without unpacking any that is behind a saved-tensor hook.

Unpacking such a tensor runs the hook, and checkpointing's hook runs the whole forward again.
"""

from __future__ import annotations

import threading
from typing import Any, Callable

import torch

from ..._internals import Node, Tensor
from ..graph import RAW_PREFIX, is_custom
from ..stale import Mismatch, parse_mismatch

_SHOWS_RAW_DATA = hasattr(getattr(torch._C._autograd, "SavedTensor", None), "unpack_hook")


class Hooked(Exception):
    """The slot is behind a saved-tensor hook, so PyTorch does not check its version."""


class _Peeking(threading.local):
    is_on = False
    refusal: Hooked | None = None  # PyTorch turns what a hook raises into a RuntimeError


_peeking = _Peeking()


def guard_unpack_hooks(patch: Callable[[Any, str, Any], None]) -> None:
    """Older versions cannot show that a slot has a hook, so there each hook is made to refuse us instead."""
    if _SHOWS_RAW_DATA:
        return
    push = torch._C._autograd._push_saved_tensors_default_hooks

    def push_guarded(pack: Callable[[Tensor], Any], unpack: Callable[[Any], Tensor]) -> None:
        def guarded_unpack(packed: Any) -> Tensor:
            if _peeking.is_on:
                _peeking.refusal = Hooked()
                raise RuntimeError
            return unpack(packed)

        push(pack, guarded_unpack)

    patch(torch._C._autograd, "_push_saved_tensors_default_hooks", push_guarded)


def _as_list(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, (tuple, list)) else [value]) if item is not None]


def _raw_data(node: Node, slot: str) -> list[Tensor]:
    raws = _as_list(getattr(node, RAW_PREFIX + slot))
    for raw in raws:
        if raw.unpack_hook is not None:
            raise Hooked
    return _as_list([raw.data for raw in raws])


def _unpack(node: Node, slot: str) -> list[Tensor]:
    """Raises as backward would if the slot is stale or freed."""
    if _SHOWS_RAW_DATA:
        _raw_data(node, slot)
    _peeking.is_on = True
    try:
        return _as_list(getattr(node, "saved_tensors" if is_custom(node) else "_saved_" + slot))
    except RuntimeError:
        if _peeking.refusal is not None:
            raise _peeking.refusal from None
        raise
    finally:
        _peeking.is_on, _peeking.refusal = False, None


def peek(node: Node, slot: str) -> list[Tensor]:
    """The slot's tensors, or none if they are gone. Raises `Hooked`."""
    try:
        return _raw_data(node, slot) if _SHOWS_RAW_DATA else _unpack(node, slot)
    except RuntimeError:
        return []


def _take_out(node: Node, slot: str, message: str) -> list[Tensor]:
    """Older versions show a stale tensor only to a pack hook. That turns the version check off, so the unpack hook
    goes on raising PyTorch's error in its place."""
    key = "gradwatch " + slot
    if key not in node.metadata:
        tensors: list[Tensor] = []
        node.metadata[key] = tensors

        def refuse(_packed: None) -> Tensor:
            raise RuntimeError(message)

        for raw in _as_list(getattr(node, RAW_PREFIX + slot)):
            try:
                raw.register_hooks(tensors.append, refuse)
            except RuntimeError:  # an absent optional tensor
                continue
    return list(node.metadata[key])


def find_stale(node: Node, slot: str) -> tuple[Tensor, Mismatch] | None:
    """The slot's tensor that fails the version check, if any. Only for a graph whose backward has failed."""
    try:
        _unpack(node, slot)
    except Hooked:
        return None
    except RuntimeError as error:
        mismatch = parse_mismatch(error)
        if mismatch is None:
            return None
        for tensor in _raw_data(node, slot) if _SHOWS_RAW_DATA else _take_out(node, slot, str(error)):
            if tensor._version >= mismatch.actual and tuple(tensor.shape) == mismatch.shape:
                return tensor, mismatch._replace(actual=tensor._version)
    return None
