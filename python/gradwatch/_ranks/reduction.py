"""Follows DDP's reducers, to notice a step that applies gradients which the ranks did not average."""

from __future__ import annotations

import weakref
from collections import Counter
from typing import Any, Optional

from .._internals import Tensor
from .._loop import Backward, Step
from .._observing import Observation
from .._reports import Reports
from .._sites import Site

_GradientState = Optional[tuple[int, int]]


def _states(parameters: list[Tensor]) -> list[_GradientState]:
    """Accumulating either replaces a gradient or bumps its version."""
    gradients = [parameter.grad for parameter in parameters]
    return [None if gradient is None else (id(gradient), gradient._version) for gradient in gradients]


def _is_nonzero(gradient: Tensor | None) -> bool:
    return gradient is not None and (gradient.is_sparse or bool(gradient.any()))


class Replica:
    """A DDP wrapper on two or more ranks."""

    def __init__(self, wrapper: Any, label: str) -> None:
        self.label = label
        ignored = set(wrapper.parameters_to_ignore)
        named = [(name, tensor) for name, tensor in wrapper.module.named_parameters() if name not in ignored]
        self.parameters = [tensor for _, tensor in named]
        # By id, the names of those that the reducer left out for good, even if they are unfrozen later.
        self.frozen = {id(tensor): name for name, tensor in named if not tensor.requires_grad}
        # These two kinds of DDP never arm their reducer.
        self.reduces_by_hooks = any(map(vars(wrapper).get, ("_use_python_reducer", "_delay_all_reduce_params")))
        self.is_armed = False  # the next backward that reaches the parameters will average their gradients
        self.last_forward = (
            "bypassed_wrapper"  # since the last step: a fact of shim/observation.h, or "" for a plain one
        )
        # By id, the parameters whose gradients are this rank's own.
        self.local: dict[int, tuple[Tensor, _GradientState]] = {}
        self.left_by: tuple[Site, str] = (None, "")  # the backward that left them, and the forward before it
        self.exchanged: Counter[str] = Counter()  # the elements of the job's own collectives since then, by kind

    def follow_backward(self, before: list[_GradientState], site: Site) -> bool:
        """Notes the gradients that the backward may have left local. True if the reducer ran."""
        after = _states(self.parameters)
        if after == before:
            return False
        if self.is_armed and not self.frozen:
            self.is_armed = False
            return True
        states = zip(self.parameters, before, after)
        reached = {id(parameter): (parameter, new) for parameter, old, new in states if old != new}
        has_reduced = self.is_armed and not reached.keys() <= self.frozen.keys()
        self.is_armed &= not has_reduced
        self.local.update(reached)
        self.left_by = site, self.last_forward
        self.exchanged.clear()
        return has_reduced

    def has_local_gradients(self, stepped: list[tuple[Tensor, _GradientState]]) -> bool:
        """The job may average gradients itself, in copies that cannot be traced back, so enough elements will do.
        Gathered ones count only if the gradients were also rewritten."""
        parameters = [parameter for parameter, _ in stepped]
        elements = sum(self.exchanged[kind] for kind in ("all_reduce", "reduce", "reduce_scatter"))
        if _states(parameters) != [state for _, state in stepped]:
            elements += self.exchanged["all_gather"] + self.exchanged["all_to_all"]
        if elements >= sum(parameter.numel() for parameter in parameters):
            return False
        return any(_is_nonzero(parameter.grad) for parameter in parameters)


class Reductions:
    def __init__(self, reports: Reports) -> None:
        self._reports = reports
        self._replicas: dict[int, Replica] = {}  # by the id of their reducer

    def add(self, wrapper: Any, label: str) -> None:
        if wrapper.process_group.size() > 1:
            self._replicas[id(wrapper.reducer)] = Replica(wrapper, label)
            weakref.finalize(wrapper.reducer, self._replicas.pop, id(wrapper.reducer), None)

    def forward(self, wrapper: Any) -> None:
        """Call for a forward with grad."""
        replica = self._replicas.get(id(vars(wrapper).get("reducer")))
        if replica is not None:
            replica.last_forward = "" if wrapper.require_backward_grad_sync else "sync_disabled"
            replica.is_armed |= replica.reduces_by_hooks and wrapper.require_backward_grad_sync

    def arm(self, reducer: Any) -> None:
        if id(reducer) in self._replicas:
            self._replicas[id(reducer)].is_armed = True

    def collective(self, kind: str, elements: int) -> None:
        for replica in list(self._replicas.values()):
            replica.exchanged[kind] += elements

    def observe_backward(self, backward: Backward) -> Observation:
        if not (self._replicas and backward.is_outermost and backward.accumulates):
            return
        gradients = [(replica, _states(replica.parameters)) for replica in list(self._replicas.values())]
        yield
        averaged = [replica for replica, before in gradients if replica.follow_backward(before, backward.site)]
        for replica, _ in gradients:  # two wrappers may share parameters
            for other in averaged if replica.local else ():
                for key in set(map(id, other.parameters)).difference(other.frozen):
                    replica.local.pop(key, None)

    def observe_step(self, step: Step) -> Observation:
        if not self._replicas:
            return
        yield
        ids = set(map(id, step.parameters))
        for replica in list(self._replicas.values()):
            stepped = [replica.local.pop(key) for key in ids.intersection(replica.local)]
            if stepped and replica.has_local_gradients(stepped):
                self._report(replica, [parameter for parameter, _ in stepped], step.site)
            if not ids.isdisjoint(map(id, replica.parameters)):
                replica.last_forward = "bypassed_wrapper"

    def _report(self, replica: Replica, parameters: list[Tensor], step: Site) -> None:
        backward, fact = replica.left_by
        unfrozen = [replica.frozen[key] for key in map(id, parameters) if key in replica.frozen]
        observation = {
            "rule": "GW005",
            "model": replica.label,
            "facts": [fact, "frozen_when_wrapped" if unfrozen else ""],
            "detail": f"{min(unfrozen)} was frozen when the model was wrapped." if unfrozen else None,
            "write": step,
            "backward": backward,
        }
        self._reports.warn(observation)
