"""Saves and storages, as the Python log knows them."""

from __future__ import annotations

import weakref
from collections import deque

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from ..._internals import Tensor, storage_of
from ..log import Answer, Facts, Hit, Place

_UNSEEN: Hit = {
    "cause": 0,
    "place": 0,
    "seq": 0,
    "bumped": True,
    "overlaps": True,
    "is_inside": False,
    "changes": None,
    "had_changed": None,
}
_LARGEST_COPY = 16 << 20


def is_plain(tensor: Tensor) -> bool:
    """Whether the tensor has ordinary memory and a version, and can be looked at without running a subclass's code."""
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.layout is not torch.strided:
        return False
    if tensor.is_meta or tensor.is_nested or tensor.is_inference() or tensor._is_zerotensor():
        return False
    try:
        tensor.data_ptr()
    except RuntimeError:  # the wrappers of torch.func, and lazy devices
        return False
    return True


def _has_data(tensor: Tensor) -> bool:
    """Sharding and reversible layers shrink a saved tensor's storage to nothing, and reading it then would crash."""
    return bool(storage_of(tensor).nbytes())


class Memory:
    """A storage. It holds no tensor, and its pin only keeps the storage's id from being reused."""

    def __init__(self, number: int, tensor: Tensor) -> None:
        self.id = number
        self.pin = StorageWeakRef(storage_of(tensor))
        self.is_named = False
        self.saves: weakref.WeakSet[PythonSave] = weakref.WeakSet()  # those that no write has bumped yet
        self.latest: deque[tuple[int, int, Hit]] = deque(maxlen=8)  # writes, with the versions before and after


class PythonSave:
    """A `Save`. The metadata of its node owns it."""

    def __init__(self, tensor: Tensor, memory: Memory, place: Place, age: int) -> None:
        self.age = age
        self._tensor = tensor if tensor.grad_fn is None else tensor.detach()  # or its own node would never be freed
        self._is_trainable = tensor.is_leaf and tensor.requires_grad
        self._memory, self._place = memory, place
        self._version = self._seen_version = self._compared_version = tensor._version
        self._old: Tensor | None = None
        self._changed: Answer = None
        self._hits: list[Hit] = []
        memory.saves.add(self)

    @classmethod
    def afterwards(cls, tensor: Tensor, memory: Memory, version: int) -> PythonSave:
        """One that is found only once it has failed its check."""
        save = cls(tensor, memory, 0, 0)
        save._version = version
        for before, after, hit in memory.latest:
            if after > version:
                save._hits += [hit] if before <= version else [_UNSEEN, hit]
                version = after
        save._hits += [_UNSEEN] * (version < tensor._version)
        return save

    def is_stale(self) -> bool:
        if self._tensor._version != self._seen_version:
            self._add(_UNSEEN)
        return bool(self._hits)

    def before_write(self) -> None:
        tensor = self._tensor
        if not self.is_stale() and _has_data(tensor) and tensor.numel() * tensor.element_size() <= _LARGEST_COPY:
            self._old = tensor.detach().clone()

    def after_write(self, silent: Hit, bumping: Hit) -> None:
        self._add(silent if self._tensor._version == self._seen_version else bumping)

    def _add(self, hit: Hit) -> None:
        self._seen_version = self._tensor._version
        self._hits.append(hit)
        if len(self._hits) >= 16:  # a graph that is kept for ever would make each step slower than the last
            self._memory.saves.discard(self)
            self._old = None

    def compare(self) -> Answer:
        old, new = self._old, self._tensor.detach()
        self._compared_version = new._version
        if old is not None and _has_data(new):
            is_alike = (old.shape, old.dtype, old.device) == (new.shape, new.dtype, new.device)
            changed = ((old != new) & ((old == old) | (new == new))).any() if is_alike else True  # NaNs may stay
            self._changed = bool(changed) if new.device.type == "cpu" else changed
        return self._changed

    def can_be_rehearsed(self) -> bool:
        return False

    def describe(self) -> Facts:
        return {
            "tensor_id": self._memory.id,
            "shape": list(self._tensor.shape),
            "expected": self._version,
            "actual": self._compared_version,
            "place": self._place,
            "seq": 0,
            "age": self.age,
            "hits": [hit.copy() for hit in self._hits],
            "changed": self._changed,
            "exposed_at": 0,
            "is_protected": False,
            "is_unread": False,
            "is_read_in_part": False,
            "is_trainable": self._is_trainable,
            "is_in_checkpoint": False,
        }
