"""Observes the calls whose writes have a cause of their own: optimizer steps, state loads, and DDP's broadcasts."""

from __future__ import annotations

from typing import Any

import torch

from .._internals import Tensor
from .._loop import Step
from .._observing import Observation
from .._session import Session
from .._shim import Cause
from .log import Log, Scope
from .naming import Naming


def _moves_parameters(optimizer: Any) -> bool:
    for group in optimizer.param_groups:
        rate = group.get("lr")
        if not isinstance(rate, (int, float)) or rate != 0:
            return True
    return False


def _scope_of_step(optimizer: Any) -> Scope:
    """A step that bumps no version is a fused kernel, or else someone's own optimizer that writes through `.data`."""
    kind = type(optimizer)
    is_pytorchs = kind.__module__.startswith("torch.")
    is_kernel = is_pytorchs or "Fused" in kind.__name__ or any(group.get("fused") for group in optimizer.param_groups)
    silent_cause = Cause.OPTIMIZER_STEP if is_kernel else Cause.UNTRACKED_WRITE
    changes = True if _moves_parameters(optimizer) else None
    return Scope(Cause.OPTIMIZER_STEP, silent_cause, changes, has_one_place=is_pytorchs, only_parameters=True)


def _state_of(module: Any) -> list[Tensor]:
    return [*module.parameters(), *module.buffers()]


class Writers:
    def __init__(self, session: Session, log: Log, naming: Naming) -> None:
        self._session, self._log, self._naming = session, log, naming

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

    def _within(self, scope: Scope, tensors: list[Tensor], model: Any = None) -> Observation:
        self._naming.require(tensors, model)
        self._log.enter_scope(scope, tensors)
        try:
            yield
        finally:
            self._log.leave_scope()

    def _observe_step(self, step: Step) -> Observation:
        return self._within(_scope_of_step(step.optimizer), step.parameters)

    def _observe_load(self, module: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield from self._within(Scope(Cause.LOAD_STATE, Cause.LOAD_STATE), _state_of(module))

    def _observe_initial_sync(self, module: Any, *_args: Any, **_kwargs: Any) -> Observation:
        state = _state_of(module)
        if state:
            self._session.trace.open(state[0])
        self._naming.name_model(module)
        yield from self._within(Scope(Cause.DDP_INITIAL_SYNC, Cause.DDP_INITIAL_SYNC), state, module)

    def _observe_broadcast(self, wrapper: Any, authoritative_rank: int) -> Observation:
        """By now the wrapper has looked up which tensors its buffers are."""
        is_sender = wrapper.process_group.rank() == authoritative_rank and "buffer_hook" not in vars(wrapper)
        scope = Scope(Cause.DDP_BUFFER_BROADCAST, Cause.DDP_BUFFER_BROADCAST, False if is_sender else None)
        yield from self._within(scope, wrapper.modules_buffers, wrapper)
