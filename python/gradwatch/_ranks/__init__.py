"""What goes wrong between ranks: DDP's reducer, and collectives."""

from __future__ import annotations

import functools

import torch

from .._internals import COLLECTIVES
from .._session import Session
from .ddp import Distributed
from .reduction import Reductions


def attach(session: Session) -> None:
    if not torch.distributed.is_available():
        return
    reductions = Reductions(session.reports)
    observers = Distributed(session, reductions)
    ddp, group = torch.nn.parallel.DistributedDataParallel, torch.distributed.ProcessGroup
    session.loop.around_backward.append(reductions.observe_backward)
    session.loop.around_step.append(reductions.observe_step)
    session.observe(
        "unreduced gradients",
        (ddp, "_ddp_init_helper", observers.observe_creation),
        (ddp, "forward", observers.observe_forward),
        (getattr(torch.distributed, "Reducer", None), "prepare_for_backward", observers.observe_arming),
    )
    for name, kind in COLLECTIVES.items():
        if hasattr(group, name):
            session.observe("collectives", (group, name, functools.partial(observers.observe_collective, kind)))
