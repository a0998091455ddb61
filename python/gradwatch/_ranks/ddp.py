"""Observes DistributedDataParallel's reducer, and the collectives that the job calls itself."""

from __future__ import annotations

import time
import weakref
from typing import Any

import torch

from .. import _sites as sites
from .._internals import tensors_in
from .._observing import Observation
from .._session import Session
from .._shim import Event
from .reduction import Reductions


def _let_collectives_end() -> None:
    """A reducer that outlives its process group joins gloo's threads while it holds the interpreter's lock. That
    deadlocks if one of them is still dropping a Python object that its last collective captured. PyTorch 2.13 has this
    race on its own, but our mode is one more such object, and we must not be what tips a job into it."""
    if not torch.distributed.is_initialized():
        time.sleep(0.1)


class Distributed:
    def __init__(self, session: Session, reductions: Reductions) -> None:
        self._trace, self._models = session.trace, session.models
        self._reductions = reductions

    def observe_creation(self, wrapper: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield
        weakref.finalize(wrapper, _let_collectives_end)
        self._reductions.add(wrapper, self._models.label(wrapper))

    def observe_forward(self, wrapper: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        self._trace.record_event(Event.FORWARD, sites.here(), self._models.label(wrapper))
        if torch.is_grad_enabled():
            self._reductions.forward(wrapper)
        yield

    def observe_arming(self, reducer: Any, /, *_args: Any) -> Observation:
        yield
        self._reductions.arm(reducer)

    def observe_collective(self, kind: str, _group: Any, output: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        outputs = tensors_in(output)
        size = sum(tensor.numel() * tensor.element_size() for tensor in outputs)
        self._trace.record_event(Event.COLLECTIVE, sites.here(), name=kind, size=size)
        self._reductions.collective(kind, sum(tensor.numel() for tensor in outputs))
        yield
