"""Writes to tensors that a backward needs."""

from __future__ import annotations

import atexit
import functools
from typing import Any

import torch

from .._internals import COLLECTIVES
from .._session import Refusal, Session
from . import slots
from .backward import Backwards
from .broadcasts import Broadcasts
from .ledger import Ledger
from .training import Training


def attach(session: Session) -> None:
    ledger = Ledger(session.trace, session.models)
    session.after_fork(ledger.reset_after_fork)
    slots.guard_unpack_hooks(session.patch)
    session.loop.around_backward.append(Backwards(ledger, session.reports).observe)
    _observe_training(session, Training(ledger))
    if torch.distributed.is_available():
        _observe_broadcasts(session, Broadcasts(ledger))
    if session.trace.options.full_last_step >= 0:
        _observe_every_call(session, ledger)


def _observe_training(session: Session, training: Training) -> None:
    session.loop.around_step.append(training.observe_step)
    session.observe("state loads", (torch.nn.Module, "load_state_dict", training.observe_load_state))
    # TorchScript and torch.compile know F.batch_norm by its identity and source, so the op below it is observed.
    for name, observer in (
        ("batch_norm", training.observe_batch_norm),
        ("batch_norm_gather_stats_with_counts", training.observe_synchronized_statistics),
    ):
        session.observe("running statistics", (torch, name, observer))
        torch.jit._builtins._register_builtin(getattr(torch, name, None), "aten::" + name)


def _observe_broadcasts(session: Session, observers: Broadcasts) -> None:
    source = torch.nn.parallel.distributed
    ddp = source.DistributedDataParallel
    session.observe("DDP's initial sync", (source, "_sync_module_states", observers.observe_initial_sync))
    session.observe(
        "DDP's buffer broadcasts",
        (ddp, "_ddp_init_helper", observers.observe_creation),
        (ddp, "forward", observers.observe_forward),
        (ddp, "_sync_module_buffers", observers.observe_broadcast),
        (ddp, "_sync_buffers", observers.observe_buffer_sync),
    )
    for name in COLLECTIVES:
        if hasattr(torch.distributed.ProcessGroup, name):
            session.observe("collectives", (torch.distributed.ProcessGroup, name, observers.observe_collective))


def _observe_every_call(session: Session, ledger: Ledger) -> None:
    from .full import FullLevel, modes_see_indexing

    if not hasattr(torch.overrides, "_get_current_function_mode_stack"):
        raise Refusal(f"--record full is not available with PyTorch {torch.__version__}; use --record cheap")
    full = FullLevel(ledger, session.guard)
    function = torch.autograd.Function

    def inherited_apply(kind: Any, *args: Any, **kwargs: Any) -> Any:
        base: Any = super(function, kind)
        return base.apply(*args, **kwargs)

    inherited_apply.__name__ = "apply"
    apply = getattr(vars(function).get("apply"), "__func__", inherited_apply)
    session.patch(function, "apply", classmethod(session.guard.wrap(apply, full.observe_custom_function)))
    if not modes_see_indexing():
        for name in ("__getitem__", "__setitem__"):
            observer = functools.partial(full.observe_indexing, getattr(torch.Tensor, name))
            session.observe("indexing", (torch.Tensor, name, observer))
    session.loop.around_backward.append(full.observe_backward)
    session.loop.after_step.append(full.follow_window)
    full.follow_window()
    atexit.register(full.turn_off)
    session.on_close(full.turn_off)
