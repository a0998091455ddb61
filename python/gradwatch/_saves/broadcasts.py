"""Observes the writes of DistributedDataParallel, and of the collectives that the job calls itself."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import _internals as internals
from .. import _sites as sites
from .._internals import Tensor, tensors_in
from .._observing import Observation
from .._shim import Cause
from .ledger import Ledger
from .tensors import Tracked
from .writes import Changed, Writing, copy_of, differs


class _Broadcast(NamedTuple):
    writing: Writing
    old_values: list[tuple[Tracked, Tensor, Tensor]] | None  # None on the rank that sends


def _may_be_read(tracked: Tracked, buffer: Tensor) -> bool:
    """Batch norm's backward reads its statistics only in eval mode, and those saves are always known."""
    if tracked.name is not None and tracked.name.is_statistic:
        return tracked.saves is not None and any(save.old_value is not None for save in list(tracked.saves))
    return internals.may_be_saved([buffer], [tracked.idle_uses])[0]


class Broadcasts:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._broadcasts: dict[int, _Broadcast] = {}  # in progress, by the wrapper's id

    def observe_creation(self, wrapper: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield
        ledger = self._ledger
        ledger.models.name_model(wrapper)
        for parameter in wrapper.module.parameters():
            for tracked in ledger.registry.overlapping(parameter):
                tracked.idle_uses = internals.use_count(parameter)  # the reducer holds it several times

    def observe_initial_sync(self, module: Any, *_args: Any, **_kwargs: Any) -> Observation:
        state = [*module.parameters(), *module.buffers()]
        if state:
            self._ledger.trace.open(state[0])
        writing = self._ledger.begin_named(state, model=module)
        yield
        self._ledger.finish(writing.only(writing.bumped()), Cause.DDP_INITIAL_SYNC, sites.here())

    def observe_forward(self, wrapper: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        thread = self._ledger.thread
        outer = thread.forward
        thread.forward = outer or sites.outermost_forward()
        try:
            yield
        finally:
            thread.forward = outer

    def observe_broadcast(self, wrapper: Any, authoritative_rank: int) -> Observation:
        """By now the wrapper has looked up which tensors its buffers are."""
        writing = self._ledger.begin_named(wrapper.modules_buffers, model=wrapper)
        old_values = None
        if wrapper.process_group.rank() != authoritative_rank or "buffer_hook" in vars(wrapper):
            pairs = zip(writing.group.targets, writing.tensors)
            old_values = [(tracked, new, copy_of(new)) for tracked, new in pairs if _may_be_read(tracked, new)]
        yield
        self._broadcasts[id(wrapper)] = _Broadcast(writing, old_values)

    def observe_buffer_sync(self, wrapper: Any) -> Observation:
        """Surrounds the broadcast. PyTorch 2.12 and later put the versions back before this ends."""
        yield
        if id(wrapper) not in self._broadcasts:
            return
        writing, old_values = self._broadcasts.pop(id(wrapper))
        changed: Changed | dict[int, Changed] = False
        if old_values is not None:
            changed = {tracked.id: differs(old, new) for tracked, new, old in old_values}
        self._ledger.finish(writing, Cause.DDP_BUFFER_BROADCAST, sites.here(), changed)
        self._ledger.suspect_if_saved(writing)

    def observe_collective(self, _group: Any, output: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        writing = self._ledger.begin_any(tensors_in(output))
        yield
        self._ledger.finish(writing, Cause.UNTRACKED_WRITE, sites.here())
