"""Observes the calls whose writes have a cause of their own: optimizer steps, state loads, and DDP's broadcasts."""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch

from .._internals import Tensor
from .._loop import Step
from .._observing import Observation
from .._session import Session
from .._shim import Cause
from .log import Log, Scope
from .naming import Naming


def _state_of(module: Any) -> list[Tensor]:
    return [*module.parameters(), *module.buffers()]


class Writers:
    def __init__(self, session: Session, log: Log, naming: Naming) -> None:
        self._session, self._log, self._naming = session, log, naming
        self._scope_of_step: Callable[[type, bool, bool], Scope]
        self._scope_of_step = functools.lru_cache(maxsize=64)(self._choose_scope_of_step)
        self._receiving = self._scope(Cause.DDP_BUFFER_BROADCAST)
        self._sending = self._receiving._replace(changes=False)

    def attach(self) -> None:
        session = self._session
        session.loop.around_step.append(self._observe_step)
        session.observe("state loads", (torch.nn.Module, "load_state_dict", self._observe_load))
        if torch.distributed.is_available():
            source = torch.nn.parallel.distributed
            session.observe("DDP's initial sync", (source, "_sync_module_states", self._observe_initial_sync))
            session.observe(
                "DDP's buffer broadcasts",
                (source.DistributedDataParallel, "_sync_module_buffers", self._observe_broadcast),
            )

    def _scope(self, cause: Cause, silent_cause: Cause | None = None) -> Scope:
        number = self._session.trace.cause_number
        return Scope(number(cause), number(silent_cause or cause))

    def _choose_scope_of_step(self, kind: type, is_fused: bool, moves_parameters: bool) -> Scope:
        """A step that bumps no version is a fused kernel, or a hand-written optimizer that writes through `.data`."""
        is_pytorchs = kind.__module__.startswith("torch.")
        is_kernel = is_pytorchs or is_fused or "Fused" in kind.__name__
        scope = self._scope(Cause.OPTIMIZER_STEP, None if is_kernel else Cause.UNTRACKED_WRITE)
        return scope._replace(changes=moves_parameters or None, has_one_place=is_pytorchs, only_parameters=True)

    def _within(self, scope: Scope, tensors: list[Tensor], model: Any = None) -> Observation:
        log = self._log
        if not log.are_named(tensors):
            self._naming.find_names(tensors, model)
        log.enter_scope(scope, tensors)
        try:
            yield
        finally:
            log.leave_scope()

    def _observe_step(self, step: Step) -> Observation:
        is_fused = moves_parameters = False
        for group in step.optimizer.param_groups:
            rate = group.get("lr")
            if not isinstance(rate, (float, int)) or rate != 0:
                moves_parameters = True
            if group.get("fused"):
                is_fused = True
        return self._within(self._scope_of_step(type(step.optimizer), is_fused, moves_parameters), step.parameters)

    def _observe_load(self, module: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield from self._within(self._scope(Cause.LOAD_STATE), _state_of(module))

    def _observe_initial_sync(self, module: Any, *_args: Any, **_kwargs: Any) -> Observation:
        state = _state_of(module)
        if state:
            self._session.trace.open(state[0])
        self._naming.name_model(module)
        yield from self._within(self._scope(Cause.DDP_INITIAL_SYNC), state, module)

    def _observe_broadcast(self, wrapper: Any, authoritative_rank: int) -> Observation:
        """By now the wrapper has looked up which tensors its buffers are."""
        is_sender = wrapper.process_group.rank() == authoritative_rank and "buffer_hook" not in vars(wrapper)
        yield from self._within(self._sending if is_sender else self._receiving, wrapper.modules_buffers, wrapper)
