"""Observes the calls through which a training loop writes its own state: steps, batch norm and state loads."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

import torch

from .. import _internals as internals
from .. import _sites as sites
from .._internals import Tensor
from .._loop import Step
from .._observing import Observation
from .._shim import Cause
from .._sites import Site
from . import reads, slots
from .ledger import Ledger, Scope
from .writes import Changed, Samples, Writing


def _fused_part(optimizer: Any, writing: Writing, bumped: list[int]) -> Writing:
    fused = {id(parameter) for group in optimizer.param_groups if group.get("fused") for parameter in group["params"]}
    fused.difference_update(id(writing.tensors[index]) for index in bumped)
    return writing.only([index for index, tensor in enumerate(writing.tensors) if id(tensor) in fused])


def _silent_cause_of(optimizer: Any) -> Cause:
    """A step that bumps no version is a fused kernel, or else someone's own optimizer that writes through `.data`."""
    kind = type(optimizer)
    is_kernel = kind.__module__.startswith("torch.") or "Fused" in kind.__name__
    is_kernel = is_kernel or any(group.get("fused") for group in optimizer.param_groups)
    return Cause.OPTIMIZER_STEP if is_kernel else Cause.UNTRACKED_WRITE


def _moves_parameters(optimizer: Any) -> bool:
    """Comparing values would double a step's cost. Only the full level does, and only for saved parameters."""
    for group in optimizer.param_groups:
        rate = group.get("lr")
        if not isinstance(rate, (int, float)) or rate != 0:
            return True
    return False


class Training:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._bumping_kinds: weakref.WeakSet[type] = weakref.WeakSet()  # of optimizers that were seen to bump

    def observe_step(self, step: Step) -> Observation:
        """The step may run a closure with the forward and backward, so gradients are looked at only afterwards."""
        ledger, optimizer = self._ledger, step.optimizer
        writing, outer = ledger.begin_named(step.parameters), ledger.thread.scope
        silent_cause, moves = _silent_cause_of(optimizer), _moves_parameters(optimizer)
        is_in_doubt = silent_cause is Cause.UNTRACKED_WRITE and type(optimizer) not in self._bumping_kinds
        samples = Samples(writing) if is_in_doubt else None
        scope = ledger.thread.scope = Scope(writing.group, Cause.OPTIMIZER_STEP, silent_cause, moves)
        try:
            yield
        finally:
            ledger.thread.scope = outer
        self._record_step(optimizer, scope, writing.without(scope.recorded), step.site, samples)

    def _record_step(self, optimizer: Any, scope: Scope, writing: Writing, site: Site, samples: Samples | None) -> None:
        """Someone's own optimizer that moves no version has written through `.data`, or has skipped this step."""
        bumped, moves = writing.bumped(), scope.moves
        if bumped:
            self._ledger.finish(writing.only(bumped), Cause.OPTIMIZER_STEP, site, moves)
            if samples is not None:
                self._bumping_kinds.add(type(optimizer))
            if len(bumped) < len(writing.tensors):
                self._record_silent_step(_fused_part(optimizer, writing, bumped), Cause.OPTIMIZER_STEP, site, moves)
        elif samples is not None:
            self._record_silent_step(writing, Cause.UNTRACKED_WRITE, site, samples.changes())
        elif scope.silent_cause is Cause.OPTIMIZER_STEP:
            self._record_silent_step(writing, Cause.OPTIMIZER_STEP, site, moves)

    def _record_silent_step(
        self, writing: Writing, cause: Cause, site: Site, changed: Changed | dict[int, Changed]
    ) -> None:
        writing = writing.only([index for index, tensor in enumerate(writing.tensors) if tensor.grad is not None])
        self._ledger.finish(writing, cause, site, changed)
        self._ledger.suspect_if_saved(writing)

    def observe_load_state(self, module: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        ledger = self._ledger
        writing, outer = ledger.begin_named([*module.parameters(), *module.buffers()]), ledger.thread.scope
        if outer is not None and outer.covers(writing.group):
            return
        scope = ledger.thread.scope = Scope(writing.group, Cause.LOAD_STATE, Cause.LOAD_STATE, moves=False)
        try:
            yield
        finally:
            ledger.thread.scope = outer
        writing = writing.without(scope.recorded)
        ledger.finish(writing.only(writing.bumped()), Cause.LOAD_STATE, sites.here())

    def observe_batch_norm(
        self,
        input: Tensor,
        weight: Tensor,
        bias: Tensor,
        running_mean: Tensor,
        running_var: Tensor,
        training: bool,
        *_args: Any,
        **_kwargs: Any,
    ) -> Observation:
        if not isinstance(running_mean, torch.Tensor) or running_var is None or internals.is_jit_tracing():
            return
        ledger = self._ledger
        if not training:
            output = yield
            if type(output) is torch.Tensor and output.grad_fn is not None and not ledger.sees_every_save:
                self._note_saved_statistics(output)
            return
        writing = ledger.begin_named((running_mean, running_var))
        yield
        ledger.finish(writing, Cause.RUNNING_STATS_UPDATE, sites.here(), True)

    def _note_saved_statistics(self, output: Tensor) -> None:
        """Only an eval-mode backward reads the statistics, so only its saves are followed one by one."""
        ledger, node = self._ledger, output.grad_fn
        if reads.batch_norm_mode(node) is None:
            return
        if not ledger.trace.is_open:
            ledger.trace.open(output)
        stamp = ledger.new_stamp(sites.here())
        stamp.attach(node)
        for slot in ("running_mean", "running_var"):
            with contextlib.suppress(slots.Hooked):
                for tensor in slots.peek(node, slot):
                    ledger.save(stamp, slot, tensor, may_be_read=True)

    def observe_synchronized_statistics(
        self, _input: Tensor, _mean: Tensor, _invstd: Tensor, running_mean: Tensor, running_var: Tensor, *_args: Any
    ) -> Observation:
        """SyncBatchNorm's update, on GPUs."""
        if running_mean is not None and running_var is not None:
            writing = self._ledger.begin_named((running_mean, running_var))
            yield
            self._ledger.finish(writing, Cause.RUNNING_STATS_UPDATE, sites.here(), True)
