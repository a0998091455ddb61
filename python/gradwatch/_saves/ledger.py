"""The writes so far, and the saved tensors that they hit.

A save is known in one of two ways. If it was seen when it was made, it has a `Save`, which each write is pushed to
and which keeps the old value. Otherwise it is found by walking the graph, and its writes are looked up in the
history. The first is exact; the second costs nothing while the job is healthy.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from .. import _internals as internals
from .. import _sites as sites
from .._internals import Tensor, storage_id
from .._models import Models
from .._shim import Cause
from .._sites import Site
from .._trace import Trace
from .naming import Naming
from .saves import Save, Stamp, keep_old_values
from .tensors import HAS_NO_STORAGE, Group, Registry, Tracked
from .writes import Changed, History, Write, Writing


class Scope:
    """An optimizer step or a state load in progress, which gives its cause to the writes of its own tensors."""

    __slots__ = ("cause", "group", "moves", "recorded", "silent_cause")

    def __init__(self, group: Group, cause: Cause, silent_cause: Cause, moves: bool) -> None:
        self.group, self.cause = group, cause
        self.silent_cause = silent_cause  # of the writes that do not bump
        self.moves = moves  # its writes may be taken to change values, where no old value was kept
        self.recorded: set[Tracked] = set()  # by the full level, meanwhile

    def covers(self, inner: Group) -> bool:
        """False for a step or load of other tensors, which a step's closure may hold."""
        return not inner.targets or not self.group.positions.keys().isdisjoint(inner.targets)


class _PerThread(threading.local):
    scope: Scope | None = None
    forward: Site = None  # of the DDP forward in progress


class Ledger:
    def __init__(self, trace: Trace, models: Models) -> None:
        self.trace = trace
        self.registry = Registry()
        self.models = Naming(self.registry, models)
        self.history = History()
        self.thread = _PerThread()
        self.sees_every_save = False
        self.stamps_with_saves: weakref.WeakSet[Stamp] = weakref.WeakSet()
        self.may_know_saves = False  # quicker to ask than the set above
        # Tensors whose latest write moved no version while a graph may have held them, with that write's clock.
        self.suspects: dict[Tracked, int] = {}

    def reset_after_fork(self) -> None:
        self.registry.forget_groups()

    def begin_named(self, tensors: Sequence[Tensor], model: Any = None) -> Writing:
        """Call before a write to parameters or buffers, of the given model if it is known."""
        try:
            group = self.registry.groups[tuple(map(storage_id, tensors))]
        except (KeyError, *HAS_NO_STORAGE):
            group, tensors = self._new_group(tensors, model)
        return self._begin(group, tensors)

    def _new_group(self, tensors: Sequence[Tensor], model: Any) -> tuple[Group, list[Tensor]]:
        targets, kept = [], []
        for tensor in tensors:
            tracked = self.registry.track(tensor)
            if tracked is not None:
                self.models.search(tracked, model)
                targets.append(self.registry.track(tensor) or tracked)  # the search may have split a flat storage
                kept.append(tensor)
        return self.registry.add_group(targets, kept), kept

    def begin_any(self, tensors: Iterable[Tensor]) -> Writing:
        """Call before a write to tensors of any kind. Inputs, gradients and optimizer state count only if saved."""
        targets, witnesses = [], []
        for tensor in filter(internals.is_plain, tensors):
            if tensor.requires_grad and not isinstance(tensor, torch.nn.Parameter):
                self.registry.track(tensor)
            for tracked in self.registry.overlapping(tensor):
                witness = self._witness(tracked, tensor)
                if witness is not None:
                    targets.append(tracked)
                    witnesses.append(witness)
        return self._begin(Group(targets), witnesses)

    @staticmethod
    def _witness(tracked: Tracked, written: Tensor) -> Tensor | None:
        """The tensor whose version counts for a write, since `written` may be a `.data` with a counter of its own."""
        owner = tracked.owner()
        if owner is not None and storage_id(owner) == storage_id(written):
            return owner
        for save in list(tracked.saves or ()):
            return save.tensor
        return written if written.requires_grad else None

    def _begin(self, group: Group, tensors: Sequence[Tensor]) -> Writing:
        if self.may_know_saves:
            for tracked in group.targets:
                if tracked.saves is not None:
                    keep_old_values(tracked.saves)
        return Writing(group, tensors)

    def finish(self, writing: Writing, cause: Cause, site: Site, changed: Changed | dict[int, Changed] = None) -> None:
        if not writing.tensors:
            return
        write = Write(writing, cause, site, self.thread.forward, changed)
        self.trace.record_write(write)
        self.history.append(write)
        if self.may_know_saves:
            for tracked in writing.group.targets:
                for save in list(tracked.saves or ()):
                    save.add(write)

    def suspect_if_saved(self, writing: Writing) -> None:
        """Call after a write that moved no version, since PyTorch will not tell if it hit a saved tensor."""
        if not internals.DATES_NODES:
            return
        are_saved = internals.may_be_saved(writing.tensors, writing.group.idle_uses)
        if not self.suspects and not any(are_saved):
            return
        clock = internals.now()
        for tracked, is_saved in zip(writing.group.targets, are_saved):
            if is_saved:
                self.suspects[tracked] = clock
            else:
                self.suspects.pop(tracked, None)
        if len(self.suspects) > 4096:
            live = set(self.registry)
            self.suspects = {tracked: clock for tracked, clock in self.suspects.items() if tracked in live}

    def new_stamp(self, site: Site) -> Stamp:
        forward = self.thread.forward or sites.outermost_forward()
        return Stamp(site, forward, self.trace.position, internals.now())

    def save(self, stamp: Stamp, slot: str, tensor: Tensor, may_be_read: bool) -> None:
        tracked = self.registry.track(tensor) if internals.is_plain(tensor) else None
        if tracked is None:
            return
        if isinstance(tensor, torch.nn.Parameter):
            self.models.search(tracked)
        if not stamp.saves:
            self.stamps_with_saves.add(stamp)
            self.may_know_saves = True
        stamp.saves.append(Save(tracked, tensor, slot, may_be_read))

    def release(self, stamp: Stamp, backward: Site) -> None:
        """Call before the backward that frees the node, so that its tensors go as early as they would without us."""
        stamp.saves = []
        stamp.freed_by = stamp.freed_by or backward
        self.stamps_with_saves.discard(stamp)

    def knows_saves(self) -> bool:
        self.may_know_saves = self.may_know_saves and bool(self.stamps_with_saves)
        return self.may_know_saves
