"""The beats of a training loop: backwards and optimizer steps. They are patched once, for all who listen."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

import torch

from ._internals import Tensor
from ._observing import CallFailed, Observation, Observer
from ._shim import Event
from ._sites import Site

if TYPE_CHECKING:
    from ._session import Session

_OBSERVED_BY = "_gradwatch_observed_by"


class Backward(NamedTuple):
    """One run of autograd's engine, which serves `backward` and `grad` alike."""

    roots: Sequence[Any]  # tensors or gradient edges
    inputs: Sequence[Any]  # whose gradients are wanted; empty for all
    keeps_graph: bool
    accumulates: bool  # into `.grad`
    is_outermost: bool  # reentrant checkpoints run one backward inside another
    site: Site


class Step(NamedTuple):
    optimizer: Any
    parameters: list[Tensor]
    site: Site
    has_closure: bool = False


class _PerThread(threading.local):
    step: Step | None = None


def _engine_arguments(
    _engine: Any,
    tensors: Sequence[Any],
    _gradients: Any,
    keep_graph: bool,
    _create_graph: bool,
    inputs: Sequence[Any] | None = None,
    *_args: Any,
    accumulate_grad: bool = False,
    **_kwargs: Any,
) -> tuple[Sequence[Any], Sequence[Any], bool, bool]:
    return tensors, inputs or (), keep_graph, accumulate_grad


def _around(observers: Sequence[Callable[[Any], Observation]], subject: Any) -> Observation:
    """Runs several observers as one, the first outermost."""
    waiting = []
    for observer in observers:
        observation = observer(subject)
        if next(observation, True) is None:
            waiting.append(observation)
    waiting.reverse()
    try:
        yield
    except CallFailed as failure:
        for observation in waiting:
            with contextlib.suppress(StopIteration, CallFailed):
                observation.throw(failure)
        raise
    for observation in waiting:
        next(observation, None)


class Loop:
    """Observers of these lists are generators like any other, and take the one `Backward` or `Step`."""

    def __init__(self, session: Session) -> None:
        self.around_backward: list[Callable[[Backward], Observation]] = []
        self.around_step: list[Callable[[Step], Observation]] = []  # a closure's backward runs inside the step
        self.after_step: list[Callable[[], None]] = []  # `trace.step` has advanced by then
        self.before_next_backward: list[Callable[[], None]] = []  # each is called once
        self.has_optimizer = False
        self.outer_backward: Backward | None = None  # in progress
        self._session = session
        self._thread = _PerThread()
        self._depth = 0

    def attach(self) -> None:
        """The engine is a built-in type, so it is replaced by a subclass. Its instances have no state of their own."""
        session, variable = self._session, torch.autograd.Variable
        engine: Any = type("ObservedEngine", (type(variable._execution_engine),), {})
        session.observe("backwards", (engine, "run_backward", self._observe_backward))
        session.patch(variable, "_execution_engine", engine())
        for name in ("__init__", "__setstate__"):
            session.observe("optimizer steps", (torch.optim.Optimizer, name, self._observe_optimizer_creation))

    def follow_optimizer(self, optimizer: Any) -> None:
        """Each optimizer class has a `step` of its own."""
        self.has_optimizer = self._session.trace.means_to_train = True
        kind = type(optimizer)
        if getattr(kind.step, _OBSERVED_BY, None) is not self:
            self._session.observe("optimizer steps", (kind, "step", self._observe_step))
            setattr(kind.step, _OBSERVED_BY, self)
        if "step" in vars(optimizer):  # a scheduler that is older than the session calls the step that it found
            self._session.observe("optimizer steps", (optimizer, "step", self._observer_of(weakref.ref(optimizer))))

    def _observer_of(self, optimizer: weakref.ref[Any]) -> Observer:
        return lambda *args, **kwargs: self._observe_step(optimizer(), *args, **kwargs)

    def _observe_optimizer_creation(self, optimizer: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield
        self.follow_optimizer(optimizer)

    def _observe_backward(self, *args: Any, **kwargs: Any) -> Observation:
        outer, trace = self.outer_backward, self._session.trace
        site = self._session.here() or (outer.site if outer else None)
        while self.before_next_backward:
            self.before_next_backward.pop()()
        backward = Backward(*_engine_arguments(*args, **kwargs), self._depth == 0, site)
        if backward.is_outermost:
            if backward.roots and isinstance(backward.roots[0], torch.Tensor):
                trace.open(backward.roots[0])
            trace.record_event(Event.BACKWARD, site)
            self.outer_backward = backward
        self._depth += 1
        try:
            yield from _around(self.around_backward, backward)
        finally:
            self._depth -= 1
            if self._depth == 0:
                self.outer_backward = None

    def _observe_step(self, optimizer: Any, /, closure: Any = None, *_args: Any, **_kwargs: Any) -> Observation:
        trace, outer = self._session.trace, self._thread.step
        parameters: list[Tensor] = []
        for group in optimizer.param_groups:
            parameters += group["params"]
        if outer is not None and not (parameters and set(map(id, outer.parameters)).isdisjoint(map(id, parameters))):
            return  # one optimizer wraps or extends another
        if parameters and not trace.is_open:
            trace.open(parameters[0])
        step = self._thread.step = Step(optimizer, parameters, self._session.here(), closure is not None)
        try:
            yield from _around(self.around_step, step)
        finally:
            self._thread.step = outer
        trace.record_event(Event.STEP, step.site)
        for callback in self.after_step:
            callback()
