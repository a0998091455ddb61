"""Tells tensors apart by their memory, since `.data` shares a tensor's memory but not its version counter."""

from __future__ import annotations

import itertools
import struct
import weakref
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .. import _internals as internals
from .._internals import Tensor, storage_id
from .._models import Name

if TYPE_CHECKING:
    from .saves import Save

HAS_NO_STORAGE = (RuntimeError, TypeError, ValueError)
_MOST_GROUPS = 4096


class Tracked:
    """A parameter, a buffer, or the whole storage of an activation, with all its views. Holds no tensor."""

    __slots__ = ("extent", "id", "idle_uses", "is_trainable", "name", "saves", "shape", "was_searched")

    def __init__(self, number: int, shape: tuple[int, ...], is_trainable: bool = False) -> None:
        self.id = number
        self.shape = shape
        self.is_trainable = is_trainable  # a leaf that wants a gradient is a parameter, even outside any module
        self.name: Name | None = None
        self.extent = range(0)  # of a named tensor, in bytes
        self.was_searched = False  # for a name
        self.idle_uses = 1  # its use count while no graph has saved it
        self.saves: weakref.WeakSet[Save] | None = None

    def owner(self) -> Tensor | None:
        """The named tensor itself, if its module still holds it."""
        module = self.name and self.name.module()
        if self.name is None or module is None:
            return None
        table = module._parameters if self.name.is_parameter else module._buffers
        tensor = table[self.name.attribute] if self.name.attribute in table else None  # noqa: SIM401 (scripted: no get)
        return tensor if tensor is not None and internals.is_plain(tensor) else None


class Group:
    """Tensors that one call writes, with all that can be worked out once for them."""

    __slots__ = ("idle_uses", "ids_and_labels", "positions", "targets", "version_layout")

    def __init__(self, targets: list[Tracked]) -> None:
        self.targets = targets
        self.positions = {tracked: index for index, tracked in enumerate(targets)}
        self.idle_uses = [tracked.idle_uses for tracked in targets]
        self.version_layout = struct.Struct(f"{2 * len(targets)}q")  # all before the write, then all after it
        self.ids_and_labels = b""  # packed by the trace


class Registry:
    """The tracked tensors of every live storage. Several parameters may share one flat storage."""

    def __init__(self) -> None:
        self._by_storage: dict[int, list[Tracked]] = {}
        self._pins: dict[int, Any] = {}
        self.groups: dict[tuple[int, ...], Group] = {}  # by the storages of their tensors
        self._numbers = itertools.count(1)
        self._sweep_at = 1024

    def __iter__(self) -> Iterator[Tracked]:
        return itertools.chain.from_iterable(list(self._by_storage.values()))

    def overlapping(self, tensor: Tensor) -> list[Tracked]:
        try:
            found = self._by_storage.get(storage_id(tensor), [])
        except HAS_NO_STORAGE:
            return []
        if len(found) < 2:
            return found
        own = internals.byte_range(tensor)
        return [tracked for tracked in found if tracked.extent.start < own.stop and own.start < tracked.extent.stop]

    def track(self, tensor: Tensor) -> Tracked | None:
        """Finds the tensor, or starts to track it. None if it is of a kind that cannot be."""
        found = self.overlapping(tensor)
        if found:
            return found[0]
        if not internals.is_plain(tensor):
            return None
        base = tensor if tensor._base is None else tensor._base
        return self._add(tensor, Tracked(next(self._numbers), tuple(base.shape), base.is_leaf and base.requires_grad))

    def track_named(self, tensor: Tensor) -> Tracked | None:
        if not internals.is_plain(tensor):
            return None
        extent = internals.byte_range(tensor)
        sharing = self._by_storage.get(storage_id(tensor), [])
        tracked = next((other for other in sharing if other.name is None or other.extent == extent), None)
        tracked = tracked or self._add(tensor, Tracked(next(self._numbers), ()))
        tracked.extent, tracked.shape = extent, tuple(tensor.shape)
        self.forget_groups()
        return tracked

    def add_group(self, targets: list[Tracked], tensors: Sequence[Tensor]) -> Group:
        group, storages = Group(targets), tuple(map(storage_id, tensors))
        if len(self.groups) >= _MOST_GROUPS:
            self.forget_groups()
        if all(len(self._by_storage.get(storage, ())) == 1 for storage in storages):
            self.groups[storages] = group
        return group

    def forget_groups(self) -> None:
        self.groups.clear()

    def move(self, tracked: Tracked, tensor: Tensor) -> None:
        """Follows a tensor to the storage that `tensor.data = ...` gave it."""
        if internals.is_plain(tensor) and not self.overlapping(tensor):
            tracked.extent = internals.byte_range(tensor)
            self._add(tensor, tracked)

    def _add(self, tensor: Tensor, tracked: Tracked) -> Tracked:
        if len(self._pins) >= self._sweep_at:
            self._sweep()
        key = storage_id(tensor)
        if key not in self._pins:
            self._pins[key] = internals.pin_storage_id(tensor)
        self._by_storage.setdefault(key, []).append(tracked)
        return tracked

    def _sweep(self) -> None:
        self.forget_groups()
        for key, pin in list(self._pins.items()):
            if pin.expired():
                self._by_storage.pop(key, None)
                self._pins.pop(key, None)
        self._sweep_at = max(1024, 2 * len(self._pins))
