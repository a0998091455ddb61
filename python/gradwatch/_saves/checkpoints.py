"""Tells the log where the two runs of a checkpointed function begin and end. `recomputations` compares them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Generator, Sequence
from typing import Any, Callable

import torch

from .. import _internals as internals
from .. import _sites as sites
from .._internals import tensors_in
from .._observing import CallFailed, Observation
from .._session import Session
from .._sites import Site
from .backward import Backwards
from .lines import LineWatch
from .native_log import NativeLog
from .recomputations import Recomputation
from .stale import Stale, Use
from .state import Changes, State

_MODULE = "torch.utils.checkpoint"

# How far the sum or norm of a recomputed tensor may move through rounding alone.
_TOLERANCE, _TOLERANCE_IN_16_BITS = 1e-3, 5e-2


def _tolerance(arguments: Sequence[Any]) -> float:
    is_autocast = getattr(torch._C, "_is_any_autocast_enabled", torch.is_autocast_cpu_enabled)()
    is_short = any(each.is_floating_point() and each.element_size() < 4 for each in tensors_in(arguments))
    return _TOLERANCE_IN_16_BITS if is_autocast or torch.is_autocast_enabled() or is_short else _TOLERANCE


class _Checkpointed:
    """Stands in for the function of one call of `checkpoint`, and so lives as long as that may be recomputed."""

    def __init__(self, owner: Checkpoints, function: Callable[..., Any], is_reentrant: bool) -> None:
        self._owner, self._function, self._is_reentrant = owner, function, is_reentrant
        self._log = owner.log.module.Checkpoint(not is_reentrant)
        self._site = sites.here()
        self._has_run = False
        self._suspect: tuple[Site, str] | None = None
        self._state: State | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        guard = self._owner.session.guard
        observe = self._observe_second_run if self._has_run else self.observe_first_run
        return guard.call(self._function, args, kwargs, observe([*args, *kwargs.values()]) if guard.is_on else None)

    def observe_first_run(self, arguments: list[Any]) -> Observation:
        self._has_run, self._mode_change = True, self._owner.mode_change
        self._tolerance = _tolerance(arguments)
        self._state = State(self._function, arguments) if self._owner.session.audits.is_on else None
        check = self._watch_containers(arguments)
        self._log.begin(True)
        try:
            result = yield
            self._mark(result)
        finally:
            self._log.end()
            if check is not None:
                self._owner.lines.stop(check)
            if self._state is not None:
                self._state.end_first_run()

    def _watch_containers(self, arguments: list[Any]) -> Callable[[Site], bool] | None:
        """A cache that the function appends to is the commonest reason for a recomputation of another shape."""
        containers = [argument for argument in arguments if type(argument) in (list, dict)]
        if not (containers and self._owner.session.audits.is_on):
            return None
        lengths = list(map(len, containers))

        def check(site: Site) -> bool:
            for container, length in zip(containers, lengths):
                if len(container) != length:
                    kind = type(container).__name__
                    self._suspect = site, f"The function changes a {kind} that it is given, and does so again."
            return self._suspect is None

        self._owner.lines.start(check)
        return check

    def _mark(self, result: Any) -> None:
        for tensor in tensors_in(result) if self._is_reentrant else ():
            self._log.mark(tensor)

    def _observe_second_run(self, _arguments: list[Any]) -> Observation:
        owner, log = self._owner, self._log
        reads = [Stale(read.describe(), Use(), is_recomputed=True) for read in log.stale_reads()]
        changes, self._state = self._state.changes() if self._state else None, None
        is_complete = False
        log.lend_old_values()
        log.begin(False)
        try:
            self._mark((yield))
            is_complete = True
        except CallFailed:  # also how PyTorch stops it, once all that it needs was saved again
            pass
        finally:
            log.end()
            log.take_back_old_values()
        if not owner.keeps_graph:
            log.forget_reads()
        if owner.is_in_backward:
            self._hand_over(reads, is_complete, changes)

    def _hand_over(self, reads: list[Stale], is_complete: bool, changes: Changes | None) -> None:
        owner, suspect = self._owner, self._suspect
        if suspect is None and owner.mode_change is not self._mode_change:
            suspect = owner.mode_change
        if not (reads or suspect or owner.session.audits.is_on) and self._log.have_same_shapes():
            return
        first, second = ([list(mark) for mark in marks] for marks in self._log.marks())
        recomputation = Recomputation(self._site, first, second, is_complete, reads, self._tolerance, suspect, changes)
        if (reads or suspect) and first and first[0][3] is None and owner.is_new((self._site, suspect)):
            owner.session.audits.request(also_next_step=True)
        owner.backwards.recomputations.append(recomputation)


class Checkpoints:
    def __init__(self, session: Session, log: NativeLog, backwards: Backwards, lines: LineWatch) -> None:
        self.session, self.log, self.backwards, self.lines = session, log, backwards, lines
        self.mode_change: tuple[Site, str] | None = None  # the latest
        self._seen: set[Any] = set()

    @property
    def is_in_backward(self) -> bool:
        return self.session.loop.outer_backward is not None

    @property
    def keeps_graph(self) -> bool:
        backward = self.session.loop.outer_backward
        return backward is None or backward.keeps_graph

    def is_new(self, doubt: Any) -> bool:
        was_seen = doubt in self._seen
        self._seen.add(doubt)
        return not was_seen

    def attach(self) -> None:
        self.session.when_imported(_MODULE, self._patch)

    def _patch(self) -> None:
        session, module = self.session, sys.modules[_MODULE]
        forward = module.CheckpointFunction.forward

        @functools.wraps(forward)
        def reentrant(context: Any, function: Any, *args: Any) -> Any:
            return forward(context, self._stand_in(function, is_reentrant=True), *args)

        session.patch(module.CheckpointFunction, "forward", staticmethod(reentrant))
        if hasattr(module, "_checkpoint_without_reentrant_generator"):
            self._patch_generator(module)
        elif hasattr(module, "_checkpoint_without_reentrant"):
            self._patch_function(module)
        else:
            session.trace.note(f"the recorder cannot see non-reentrant checkpoints in PyTorch {torch.__version__}")
        frame = getattr(module, "_CheckpointFrame", None)
        if frame is not None and hasattr(frame, "get_inputs"):
            self._keep_identity_of_inputs(frame)
        session.observe("changes of mode", (torch.nn.Module, "train", self._observe_mode))

    def _keep_identity_of_inputs(self, frame: Any) -> None:
        """The recomputation must get the very tensors that the job passed, with any attributes on them. The log hands
        back as itself each saved tensor whose node has a consumer, so an input that has none yet is given one."""
        save_inputs, get_inputs, module = frame.save_inputs, frame.get_inputs, self.log.module

        def save_as_inputs(instance: Any, *args: Any) -> None:
            for tensor in () if internals.is_compiling() or module.is_tracing() else args:
                if type(tensor) is torch.Tensor and tensor.grad_fn is not None:
                    torch._C._functions.DelayedError("", 1)(tensor)  # a node that calls no op
            save_inputs(instance, *args)

        self.session.patch(frame, "save_inputs", save_as_inputs)
        self.session.patch(frame, "get_inputs", lambda each: module.with_originals(lambda: get_inputs(each)))

    def _stand_in(self, function: Any, is_reentrant: bool) -> Any:
        if internals.is_compiling() or not self.session.guard.is_on or self.log.module.is_tracing():
            return function
        return _Checkpointed(self, function, is_reentrant) if is_reentrant or torch.is_grad_enabled() else function

    def _patch_function(self, module: Any) -> None:
        original = module._checkpoint_without_reentrant

        def without_reentrant(function: Any, *args: Any, **kwargs: Any) -> Any:
            return original(self._stand_in(function, is_reentrant=False), *args, **kwargs)

        self.session.patch(module, "_checkpoint_without_reentrant", without_reentrant)

    def _patch_generator(self, module: Any) -> None:
        """Its caller makes the first run itself, while the generator is suspended. From PyTorch 2.14 there is an
        inner one, which gets the function's arguments as a tuple and a dict."""
        name = "_checkpoint_without_reentrant_generator"
        is_packed = hasattr(module, name + "_impl")
        name += "_impl" * is_packed
        original = getattr(module, name)

        def around_first_run(function: _Checkpointed, args: Any, kwargs: Any) -> Generator[None, None, None]:
            self.log.module.forget_latest_save()
            steps = original(function, *args, **kwargs)
            next(steps)
            positional, keywords = args[:2] if is_packed else (args, kwargs)
            observation = function.observe_first_run([*positional, *keywords.values()])
            self._advance(observation)
            try:
                yield
            except BaseException as error:
                observation.close()
                steps.throw(error)
                raise
            self._advance(observation)
            yield from steps

        def generator(function: Any, *args: Any, **kwargs: Any) -> Any:
            stand_in = self._stand_in(function, is_reentrant=False)
            return (
                original(function, *args, **kwargs)
                if stand_in is function
                else around_first_run(stand_in, args, kwargs)
            )

        self.session.patch(module, name, generator)

    def _advance(self, observation: Observation) -> None:
        try:
            next(observation, None)
        except Exception as fault:
            self.session.guard.fail(fault)

    def _observe_mode(self, module: Any, mode: bool = True) -> Observation:
        if module.training != mode:
            self.mode_change = sites.here(), "A module was switched between train and eval mode meanwhile."
        yield
