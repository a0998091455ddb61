"""A session: the recorder, attached to the PyTorch of this process from its opening to its close.

Each of the `_PARTS` has an `attach(session)`, which registers its observers:

    def attach(session):
        def observe_zero_grad(optimizer, *args, **kwargs):
            ...     # before the call
            yield
            ...     # after it

        session.observe("cleared gradients", (torch.optim.Optimizer, "zero_grad", observe_zero_grad))

The session takes every patch off again when it closes. The map of the package:

    _saves/                  writes to tensors that a backward needs
    _native/                 the write log, in C++, and what builds it
    _ranks/                  DDP's reducer, and collectives
    _api, _listeners         `watch()`, and what its sessions are told; `_pytest_gate` builds on it
    _startup                 waits for `import torch` in a job that `gradwatch run` started
    _loop                    backwards and optimizer steps, which every part wants to hear of
    _audits                  the steps on which values are looked at
    _observing, _patches     wrappers that contain their own faults, and come off again
    _sites, _models          the user's line behind a call, and the names of tensors
    _reports, _trace, _shim  the way to the C library that judges, stores and words conflicts
    _internals               PyTorch's private interfaces, by version
"""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Mapping
from typing import Any, Callable

import torch

from . import _internals as internals
from . import _sites as sites
from ._audits import Audits
from ._loop import Loop
from ._models import Models
from ._observing import Guard, Observer, hide_from_compiler
from ._patches import Patches
from ._reports import Reports
from ._startup import when_imported
from ._trace import Trace

_PARTS = ("._saves", "._ranks")


class Refusal(ValueError):
    """The settings cannot be honoured."""


class Session:
    current: Session | None = None  # PyTorch's functions are shared, so a process has one open session at a time

    def __init__(self, settings: Mapping[str, str] | None = None) -> None:
        """Opens the session. `settings` take the place of variables: {"GRADWATCH_ON_CONFLICT": "stop"}."""
        if Session.current is not None:
            raise Refusal("this process is already being watched")
        self.trace = Trace(settings or {})
        self.here: Callable[[], sites.Site] = sites.here  # for observers. The write log puts a quicker one in its place
        self.guard = Guard()
        self.guard.on_fault.append(self.trace.give_up)
        self.reports = Reports(self.trace)
        self.models = Models()
        self.loop = Loop(self)
        self.audits = Audits(self)
        self._patches = Patches()
        self._closing = contextlib.ExitStack()
        self._after_fork: list[Callable[[], None]] = [self.trace.reset]
        Session.current = self
        try:
            self._check_settings()
            self._attach()
        except BaseException:
            self.close()
            raise

    def observe(self, subject: str, *points: tuple[Any, str, Observer]) -> bool:
        """Puts each observer around `owner.name`. All of the points or none, since half of the picture would give
        false warnings; the user is then told that the `subject` cannot be seen."""
        if not all(hasattr(owner, name) for owner, name, _ in points):
            self.trace.note(f"the recorder cannot see {subject} in PyTorch {torch.__version__}")
            return False
        for owner, name, observer in points:
            self.patch(owner, name, self.guard.wrap(getattr(owner, name), observer))
        return True

    def patch(self, owner: Any, name: str, value: Any) -> None:
        self._patches.set(owner, name, value)

    def when_imported(self, name: str, callback: Callable[[], None]) -> None:
        """The callback may run inside the job's own import, which must not fail."""

        def contained() -> None:
            try:
                callback()
            except Exception as fault:
                self.trace.note(f"the recorder cannot follow {name} in PyTorch {torch.__version__} ({fault!r})")

        self.on_close(when_imported(name, contained))

    def on_close(self, callback: Callable[[], object]) -> None:
        """The latest runs first. The observers have stopped by then, and the trace is still open."""
        self._closing.callback(callback)

    def after_fork(self, callback: Callable[[], None]) -> None:
        """Runs in the child, which gets a trace of its own if it trains."""
        self._after_fork.append(callback)

    def close(self, failed: bool = False) -> None:
        if Session.current is not self:
            return
        Session.current = None
        self.guard.is_on = False  # the job may have kept a wrapper, which from now on only passes calls through
        try:
            self._closing.close()
        finally:
            self._patches.undo()
            self.trace.close(failed)

    def _check_settings(self) -> None:
        options = self.trace.options
        if options.refusal:
            raise Refusal(os.fsdecode(options.refusal))
        if options.cpu_requested and torch.cuda.is_available():
            raise Refusal("--device cpu cannot keep a PyTorch job off this machine's GPUs; leave it out")
        if not internals.OLDEST_TESTED <= internals.VERSION <= internals.NEWEST_TESTED:
            self.trace.note(f"the recorder has not been tested with PyTorch {torch.__version__}, and may miss writes")

    def _attach(self) -> None:
        self.guard.is_on = False  # until every observer is in place, since they rely on each other
        self.models.attach(self)
        for part in _PARTS:
            importlib.import_module(part, __package__).attach(self)
        self.loop.attach()
        self.audits.attach()
        self.reports.attach(self)
        self.guard.is_on = True
        self.when_imported("torch._dynamo", hide_from_compiler)


def _follow_fork() -> None:
    for callback in Session.current._after_fork if Session.current else ():
        callback()


os.register_at_fork(after_in_child=_follow_fork)
