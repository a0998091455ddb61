"""Writes in progress and past. A loop writes the same tensors in every step, so they are handled a group at a time."""

from __future__ import annotations

import itertools
import operator
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Union

import torch

from .. import _internals as internals
from .._internals import Tensor
from .._shim import Cause
from .._sites import Site
from .tensors import Group, Tracked

# Whether a value changed: None if unknown, and on a GPU a tensor that is read only if a conflict needs it.
Changed = Union[bool, None, Tensor]

version_of = operator.attrgetter("_version")

_BYTES_OF_A_WRITE = 400  # besides its versions and comparisons
_BYTES_OF_A_COMPARISON = 512  # on a GPU each is a tensor, in the allocator's smallest block


def copy_of(tensor: Tensor) -> Tensor | None:
    return tensor.detach().clone() if internals.has_data(tensor) else None


def differs(old: Tensor | None, new: Tensor) -> Changed:
    if old is None or not internals.has_data(new):
        return None
    new = new.detach()
    if (old.shape, old.dtype, old.device) != (new.shape, new.dtype, new.device):
        return True
    on_host = new.device.type == "cpu"
    if on_host and torch.equal(old, new):
        return False
    changed = ((old != new) & ((old == old) | (new == new))).any()  # a NaN that stays is no change
    return bool(changed) if on_host else changed


class Writing:
    """Tensors that are about to be written. Each of `tensors` has the version that counts for the target beside it."""

    __slots__ = ("group", "tensors", "versions")

    def __init__(self, group: Group, tensors: Sequence[Tensor], versions: list[int] | None = None) -> None:
        self.group, self.tensors = group, tensors
        self.versions: list[int] = versions or [tensor._version for tensor in tensors]

    def only(self, indices: Sequence[int]) -> Writing:
        if len(indices) == len(self.tensors):
            return self
        group = Group([self.group.targets[index] for index in indices])
        return Writing(group, [self.tensors[index] for index in indices], [self.versions[index] for index in indices])

    def without(self, others: set[Tracked]) -> Writing:
        if not others:
            return self
        return self.only([index for index, tracked in enumerate(self.group.targets) if tracked not in others])

    def bumped(self) -> list[int]:
        """The indices of those whose version has moved by now."""
        has_moved = map(operator.ne, map(version_of, self.tensors), self.versions)
        return list(itertools.compress(itertools.count(), has_moved))


class Samples:
    """A few elements of each tensor that a graph may hold, which show whether a write took place without a copy."""

    _ELEMENTS = 256

    def __init__(self, writing: Writing) -> None:
        self._before: list[tuple[Tracked, Tensor, Tensor]] = []
        if internals.DATES_NODES:  # otherwise nothing could use the answer
            are_saved = internals.may_be_saved(writing.tensors, writing.group.idle_uses)
            for tracked, tensor in itertools.compress(zip(writing.group.targets, writing.tensors), are_saved):
                if internals.has_data(tensor):
                    alias = tensor.detach()  # stays with the saved memory, should `.data` be assigned
                    self._before.append((tracked, alias, self._take(alias)))

    def _take(self, tensor: Tensor) -> Tensor:
        return tensor.flatten()[:: tensor.numel() // self._ELEMENTS | 1].clone()

    def changes(self) -> dict[int, Changed]:
        """By tensor id. Call it once, after the write: it lets go of the aliases, which would count as saves."""
        before, self._before = self._before, []
        return {
            tracked.id: differs(old, self._take(alias)) for tracked, alias, old in before if internals.has_data(alias)
        }


class Write:
    """One call's writes."""

    __slots__ = ("cause", "changed", "clock", "forward", "group", "last_seq", "site", "size", "thread", "versions")

    def __init__(
        self, writing: Writing, cause: Cause, site: Site, forward: Site, changed: Changed | dict[int, Changed]
    ) -> None:
        self.group, self.cause, self.site = writing.group, cause, site
        self.forward = forward  # of DDP, around the write
        self.versions = writing.group.version_layout.pack(*writing.versions, *map(version_of, writing.tensors))
        self.changed = changed  # for all, or by tensor id
        self.clock, self.thread = internals.now(), threading.get_ident()
        self.last_seq = 0
        self.size = _BYTES_OF_A_WRITE + len(self.versions)
        if type(changed) is dict:
            self.size += _BYTES_OF_A_COMPARISON * len(changed)

    def before_and_after(self, tracked: Tracked) -> tuple[int, int]:
        versions, index = memoryview(self.versions).cast("q"), self.group.positions[tracked]
        return versions[index], versions[len(self.group.targets) + index]

    def seq(self, tracked: Tracked) -> int:
        return max(0, self.last_seq - (len(self.group.targets) - 1 - self.group.positions[tracked]))

    def changed_value(self, tracked: Tracked) -> Changed:
        return self.changed.get(tracked.id) if isinstance(self.changed, dict) else self.changed


class History:
    """The latest writes, in a few megabytes."""

    _BYTES = 4 << 20

    def __init__(self) -> None:
        self._writes: deque[Write] = deque()
        self._bytes = 0
        self.is_complete = True

    def append(self, write: Write) -> None:
        self._writes.append(write)
        self._bytes += write.size
        while self._bytes > self._BYTES:
            self._bytes -= self._writes.popleft().size
            self.is_complete = False

    def of(self, tracked: Tracked) -> list[Write]:
        return [write for write in list(self._writes) if tracked in write.group.positions]

    def since(self, clock: int) -> Iterator[Write]:
        """This thread's, the newest first. Each thread has a clock of its own."""
        thread = threading.get_ident()
        for write in reversed(list(self._writes)):
            if write.thread == thread:
                if write.clock <= clock:
                    return
                yield write
