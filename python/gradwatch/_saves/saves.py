"""Saved tensors that were seen when they were saved, and the stamps on their nodes."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import _internals as internals
from .._internals import Node, Tensor
from .._shim import Cause
from .._sites import Site
from .tensors import Tracked
from .writes import Write, copy_of, differs

STAMP_KEY = "gradwatch"


class Hit(NamedTuple):
    """A write as one saved tensor met it. Without `write`, its version moved and no writer was seen."""

    write: Write | None
    bumped: bool
    changed: bool | None


class Save:
    """A tensor that a node saved. It lives as long as the node needs the tensor, and no longer."""

    def __init__(self, tracked: Tracked, tensor: Tensor, slot: str, may_be_read: bool) -> None:
        self.tracked, self.slot = tracked, slot
        self.tensor = tensor if tensor.grad_fn is None else tensor.detach()  # or its own node would never be freed
        self.version = self._last_version = tensor._version
        self.needs_copy = may_be_read
        self.old_value: Tensor | None = None
        self._hits: dict[tuple[Cause, bool, bool], Hit] = {}  # the first of each kind
        if tracked.saves is None:
            tracked.saves = weakref.WeakSet()
        tracked.saves.add(self)

    def catch_up(self) -> None:
        if self.tensor._version != self._last_version:
            self._last_version = self.tensor._version
            self._hits.setdefault((Cause.UNSEEN, True, False), Hit(None, True, None))

    def add(self, write: Write) -> None:
        bumped = self.tensor._version != self._last_version
        self._last_version = self.tensor._version
        changed = write.changed_value(self.tracked)
        hit = Hit(write, bumped, changed if isinstance(changed, bool) else None)
        self._hits.setdefault((write.cause, bumped, changed is False), hit)

    def hits(self) -> list[Hit]:
        """The writes since the save, judged by the value as it is now. Writes that undid each other changed nothing."""
        self.catch_up()
        changed = differs(self.old_value, self.tensor)
        if changed is None:
            return list(self._hits.values())
        changed = bool(changed)
        return [
            hit._replace(changed=(changed and hit.changed is not False) if hit.write else (changed or None))
            for hit in self._hits.values()
        ]


def keep_old_values(saves: Iterable[Save]) -> None:
    """Call before a write to their tensor."""
    copies: dict[Any, Tensor] = {}  # a recurrent model saves one weight many times
    for save in list(saves):
        save.catch_up()
        if save.needs_copy:
            tensor = save.tensor
            view = tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype
            if view not in copies:
                copies[view] = copy_of(tensor)
            save.old_value, save.needs_copy = copies[view], False


class Stamp:
    """When and where a node was made. The node's metadata owns it."""

    __slots__ = ("__weakref__", "clock", "forward", "freed_by", "saves", "seq", "site")

    def __init__(self, site: Site, forward: Site, seq: int, clock: int) -> None:
        self.site, self.forward, self.seq, self.clock = site, forward, seq, clock
        self.saves: list[Save] = []
        self.freed_by: Site = None

    def attach(self, node: Node) -> None:
        node.metadata[STAMP_KEY] = self


def stamp_of(node: Node) -> Stamp | None:
    stamp: Stamp | None = node.metadata.get(STAMP_KEY)
    return stamp


def birth_of(node: Node) -> int | None:
    """A write came after the node if its clock is greater."""
    if internals.DATES_NODES:
        return int(node._sequence_nr())
    stamp = stamp_of(node)
    return None if stamp is None else stamp.clock
