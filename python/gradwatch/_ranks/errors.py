"""Explains the two errors of DDP's reducer, which name parameters only by index: GW008, and an unfinished GW005."""

from __future__ import annotations

import re
from typing import Any

import torch

from .. import _sites as sites
from .._internals import Node, Tensor
from .._loop import Backward
from .._observing import Observation
from .._reports import is_explained
from .._session import Session
from .._sites import Site
from . import causes
from .replica import Replica, leaves_below, nodes_below

_SITE, _FUNCTION = "_gradwatch_checkpoint_site", "_gradwatch_checkpoint_function"


def is_ready_twice(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and "Expected to mark a variable ready only once" in str(error)


def is_unfinished(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and "Expected to have finished reduction" in str(error)


def observe_checkpoint(function: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
    """Leaves the line and the function of a reentrant checkpoint on its node."""
    outputs = yield
    for output in outputs if isinstance(outputs, tuple) else (outputs,):
        node = getattr(output, "grad_fn", None)
        if hasattr(node, "run_function"):
            setattr(node, _SITE, sites.here())
            setattr(node, _FUNCTION, function)
            return


def _running_checkpoint(error: BaseException) -> Node | None:
    """The innermost whose backward the error came through."""
    found, traceback = None, error.__traceback__
    while traceback is not None:
        context = traceback.tb_frame.f_locals.get("ctx")
        found = context if hasattr(context, _SITE) else found
        traceback = traceback.tb_next
    return found


def _holds(checkpoint: Node, parameter: Tensor) -> bool | None:
    """None for a function, whose parameters cannot be listed."""
    function = getattr(checkpoint, _FUNCTION)
    function = getattr(function, "func", function)  # of a functools.partial
    owner = getattr(function, "__self__", function)
    return any(own is parameter for own in owner.parameters()) if isinstance(owner, torch.nn.Module) else None


def _checkpoints_of(parameter: Tensor | None, backward: Backward, failed: Node | None) -> list[Node]:
    """Those that may have sent the parameter's gradient, besides the one that failed."""
    others = [node for node in nodes_below(backward.roots) if hasattr(node, _SITE) and node is not failed]
    others.sort(key=lambda node: getattr(node, _SITE) or ("", 0))
    sure = [node for node in others if parameter is not None and _holds(node, parameter)]
    return sure or [node for node in others if parameter is None or _holds(node, parameter) is None]


def explain_ready_twice(session: Session, replicas: list[Replica], backward: Backward, error: BaseException) -> None:
    if is_explained(error) or not backward.is_outermost:
        return
    match = re.search(r"Parameter at index (\d+)", str(error))
    index = int(match[1]) if match else -1
    fitting = [replica for replica in replicas if index < len(replica.parameters)] or replicas
    replica = max(reversed(fitting), key=lambda replica: replica.is_armed)
    parameter = replica.parameters[index] if 0 <= index < len(replica.parameters) else None
    name = replica.names.get(id(parameter), "A parameter")

    failed = _running_checkpoint(error)
    is_in_graph = id(parameter) in leaves_below(backward.roots)
    others = _checkpoints_of(parameter, backward, failed)
    uses = [getattr(node, _SITE) for node in filter(None, (failed, *others))][: 1 if is_in_graph else 2]
    uses.sort(key=lambda site: site or ("", 0))
    facts = ["in_checkpoint"]
    if replica.origin.backward and (replica.awaited is not None or not replica.is_armed):
        detail, facts = f"An earlier backward of the same forward had already reached {name}.", ["graph_retained"]
        uses = [replica.origin.backward]
    elif len(uses) == 2:
        detail = f"{name} is used in two reentrant checkpoints, and each runs a backward of its own."
    elif uses and is_in_graph:
        detail = f"{name} is used in a reentrant checkpoint, which runs a backward of its own, and also outside it."
    elif uses:
        detail = f"{name} is used in a reentrant checkpoint, where find_unused_parameters cannot see it."
    elif is_in_graph and id(parameter) not in (replica.used_by_forward or ()):
        detail, facts = (
            f"The loss uses {name}, but DDP found no use of it in its forward's outputs.",
            ["bypassed_wrapper"],
        )
    else:
        detail = f"{name} got its gradient from more than one backward, as it does under reentrant checkpoints."
    report = {"rule": "GW008", "model": session.models.label(replica.module), "facts": facts, "detail": detail}
    places = {**dict(zip(("saved", "forward"), uses)), "write": backward.site, "backward": backward.site}
    session.reports.explain({**report, **places}, error)


def report_late_gradients(session: Session, replica: Replica, late: list[Tensor], backward: Backward) -> None:
    """The same fault where PyTorch raises nothing: the reducer had finished before the second gradients came."""
    uses = [getattr(node, _SITE) for node in _checkpoints_of(late[0], backward, None)]
    detail = (
        f"The backward of a reentrant checkpoint reached every parameter, so DDP averaged their gradients then. What "
        f"came later for {replica.names_of(map(id, late))} stayed on this rank. PyTorch raises no error in this case."
    )
    report = {"rule": "GW008", "model": session.models.label(replica.module), "facts": ["in_checkpoint"]}
    places = {**dict(zip(("saved", "forward"), uses)), "write": backward.site, "backward": backward.site}
    session.reports.warn({**report, "is_wrong": True, "detail": detail, **places})


def explain_unfinished(session: Session, replica: Replica, error: BaseException, site: Site) -> None:
    """`site` is the call that failed."""
    if is_explained(error):
        return
    match = re.search(r"indices which did not receive grad for rank \d+:([ \d]*)", str(error))
    indices = set(map(int, match[1].split())) if match else set()
    named = {id(tensor) for index, tensor in enumerate(replica.parameters) if index in indices}
    cause = causes.of_unfinished(replica, replica.awaited or named)
    report = {
        "rule": "GW005",
        "is_wrong": replica.world_size > 1 and replica.step_site is not None,
        "model": session.models.label(replica.module),
        "facts": cause.facts if replica.step_site else (*cause.facts, "at_next_forward"),
        "detail": cause.detail,
        "forward": replica.origin.forward,
        "backward": replica.origin.backward,
        "write": replica.step_site or site,
        "steps_ago": session.trace.step - replica.step_number if replica.step_site else 0,
    }
    session.reports.explain(report, error)
