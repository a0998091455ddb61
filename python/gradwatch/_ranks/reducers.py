"""Observes DDP's wrappers and the backwards that reach them, and keeps a `Replica` for each."""

from __future__ import annotations

import functools
import sys
import weakref
from typing import Any, Callable

import torch
from torch.nn.parallel import DistributedDataParallel
from torch.nn.parallel.distributed import _find_tensors
from torch.utils.checkpoint import CheckpointFunction

from .. import _sites as sites
from .._loop import Backward
from .._observing import CallFailed, Observation
from .._patches import Patches
from .._session import Session
from .._shim import Event
from . import calls, causes, errors
from .calls import Call
from .collectives import Collectives
from .order import Group
from .replica import GradientState, Origin, Replica, leaves_below, states_of
from .team import is_from_backend

_AVERAGERS = "torch.distributed.algorithms.model_averaging"


class Reducers:
    def __init__(self, session: Session, collectives: Collectives) -> None:
        self.before_backward: list[Callable[[], None]] = []
        self.after_backward: list[Callable[[Replica, sites.Site], None]] = []  # for each replica that it reached
        self.on_change: list[Callable[[], None]] = []  # a wrapper has come or gone
        self.on_unfinished: list[Callable[[Replica], None]] = []  # PyTorch has raised its error for that
        self.has_shared = False
        self.latest_backward = Origin("")
        # If the latest backward ended in a reduction, the exchanges from its forward's start to its own end.
        self.latest_reduced: range | None = None
        self._session, self._collectives = session, collectives
        self._replicas: dict[int, Replica] = {}  # by the id of their reducer; below 0 for orphans
        self._shared: list[Replica] = []
        # During a backward: the gradients before it, and those after an inner backward that completed a reduction.
        self._watched: list[tuple[Replica, list[GradientState]]] = []
        self._finished_early: dict[Replica, list[GradientState]] = {}
        self._probes = Patches()
        self._probed: set[type] = set()
        self._exchanges_at_forward: int | None = None
        self._has_averager = False
        self._follows_checkpoints = False

    def attach(self) -> None:
        session, ddp = self._session, DistributedDataParallel
        if session.observe(
            "unreduced gradients",
            (ddp, "_ddp_init_helper", self._observe_creation),
            (ddp, "forward", self._observe_forward),
        ):
            session.loop.around_backward.append(self._observe_backward)
            for model in session.models.all():
                if isinstance(model, ddp) and "reducer" in vars(model):
                    replica = self._add(model)
                    # What it has done so far is unknown, and this accuses least.
                    replica.has_rebuilt_buckets = replica.was_called = True
                    replica.is_armed = replica.is_arming_assumed = True
        session.on_close(self._stop_probing)
        session.when_imported(f"{_AVERAGERS}.averagers", self._follow_averagers)

    @functools.cached_property
    def _sees_reducers(self) -> bool:
        """Asked for the first wrapper on several ranks. Trainers also call these two themselves."""
        reducer = getattr(torch.distributed, "Reducer", None)
        return self._session.observe(
            "unreduced gradients",
            (reducer, "prepare_for_backward", self._observe_arming),
            (reducer, "_rebuild_buckets", self._observe_rebuilding),
        )

    def all(self) -> list[Replica]:
        return list(self._replicas.values())

    def shared(self) -> list[Replica]:
        """Those on two or more ranks."""
        return self._shared

    def group_of(self, replica: Replica) -> Group | None:
        wrapper = replica.wrapper()
        return replica.group if wrapper is None else self._collectives.group(wrapper.process_group)

    def _add(self, wrapper: Any) -> Replica:
        key = id(wrapper.reducer)
        if not self._follows_checkpoints:
            self._follows_checkpoints = True
            self._session.observe("checkpoints", (CheckpointFunction, "apply", errors.observe_checkpoint))
        _let_group_outlive_reducer(wrapper)
        replica = Replica(wrapper)
        if replica.world_size > 1 and not self._sees_reducers:
            return replica
        self._replicas[key] = replica
        replica.averages_parameters = self._has_averager
        group = replica.group = self.group_of(replica)
        replica.born_at = group.number() if group else 0
        for orphan in [
            old for old, other in list(self._replicas.items()) if old < 0 and other.module is wrapper.module
        ]:
            del self._replicas[orphan]
        weakref.finalize(wrapper, self._orphan, key, replica.serial).atexit = False
        weakref.finalize(wrapper.reducer, self._remove, key, replica.serial).atexit = False
        weakref.finalize(wrapper.module, self._remove, ~replica.serial, replica.serial).atexit = False
        self._count()
        if replica.world_size > 1:
            self.look_for_bypass(replica)
        return replica

    def _orphan(self, key: int, serial: int) -> None:
        """A job that drops a wrapper which it never called has bypassed it: `DDP(model)` in place of `model = ...`."""
        replica = self._replicas.get(key)
        if replica is not None and replica.serial == serial and not replica.was_called and replica.has_module:
            self._replicas[~serial] = replica
        self._remove(key, serial)

    def _remove(self, key: int, serial: int) -> None:
        if key in self._replicas and self._replicas[key].serial == serial:
            del self._replicas[key]
            self._count()

    def _count(self) -> None:
        self._shared = [replica for replica in self.all() if replica.world_size > 1]
        self.has_shared = self._collectives.exchanges.is_wanted = bool(self.shared())
        for callback in self.on_change:
            callback()

    def _observe_creation(self, wrapper: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield
        self._add(wrapper)

    def _follow_averagers(self) -> None:
        """A job that makes one of PyTorch's averagers lets its replicas part on purpose."""
        averager = getattr(sys.modules[f"{_AVERAGERS}.averagers"], "ModelAverager", None)
        self._session.observe("local SGD", (averager, "__init__", self._observe_averager))

    def _observe_averager(self, *_args: Any, **_kwargs: Any) -> Observation:
        self._has_averager = True
        for replica in self.all():
            replica.averages_parameters = True
        yield

    def look_for_bypass(self, replica: Replica) -> None:
        """Learns the line that calls the inner module directly. A hook on the module would end up in its pickles, so
        its class is patched, and only until that call or the next forward of a wrapper."""
        kind = type(replica.module)
        if replica.bypass_site is None and kind not in self._probed:
            self._probed.add(kind)
            self._probes.set(kind, "__call__", self._session.guard.wrap(kind.__call__, self._observe_inner_call))

    def _stop_probing(self) -> None:
        self._probes.undo()
        self._probed.clear()

    def _observe_inner_call(self, module: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        for replica in self.all() if torch.is_grad_enabled() else ():
            if replica.module is module:
                replica.bypass_site = sites.here()
                self._stop_probing()
        return
        yield

    def _observe_forward(self, wrapper: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        session, collectives = self._session, self._collectives
        site, has_grad = session.here(), torch.is_grad_enabled()
        replica = self._replicas.get(id(vars(wrapper).get("reducer")))
        label = None if replica is None else replica.label
        if label is None:
            label = session.models.label(wrapper)
            if replica is not None and session.models.is_settled(wrapper):
                replica.label = label
        session.trace.record_event(Event.FORWARD, site, label)
        if self._probed:
            self._stop_probing()
        if replica is None:
            return
        replica.was_called = True
        if has_grad:
            replica.next_origin = Origin("" if wrapper.require_backward_grad_sync else "sync_disabled", site)
            replica.is_armed |= (
                replica.reduces_by_hooks or replica.world_size == 1
            ) and wrapper.require_backward_grad_sync
            if self._exchanges_at_forward is None:
                self._exchanges_at_forward = collectives.exchanges.count
        outer, collectives.forward_purpose = (
            collectives.forward_purpose,
            calls.TRAINING if has_grad else calls.EVALUATION,
        )
        try:
            output = yield
        except CallFailed as failure:
            self._explain_unfinished([replica], failure.error, site)
            return
        finally:
            collectives.forward_purpose = outer
        if replica.used_by_forward is None and replica.is_armed:
            replica.used_by_forward = leaves_below(_find_tensors(output))

    def _observe_arming(self, reducer: Any, /, *_args: Any) -> Observation:
        yield
        replica = self._replicas.get(id(reducer))
        if replica is not None:
            replica.is_armed, replica.is_arming_assumed, replica.awaited = True, False, None

    def _observe_rebuilding(self, reducer: Any) -> Observation:
        """Once, after the first reduction, rank 0 broadcasts the order in which its gradients arrived."""
        replica, team = self._replicas.get(id(reducer)), self._collectives.team
        group = None if replica is None or replica.has_rebuilt_buckets else self.group_of(replica)
        if replica is None or team is None or group is None:
            return
        call = Call(calls.BUCKETS, purpose=self._collectives.forward_purpose, site=self._session.here())
        team.hide(group, call, lambda: replica.reductions > 0 and replica.waits_for_all and replica.awaited is None)
        try:
            has_rebuilt = yield
        except CallFailed as failure:
            if team.unhide(group):
                team.explain(failure.error)
            return
        team.unhide(group)
        replica.has_rebuilt_buckets = has_rebuilt or replica.reductions > 2  # some reducers never do

    def _observe_backward(self, backward: Backward) -> Observation:
        if not self._replicas:
            return
        if backward.is_outermost and backward.accumulates and self.has_shared:
            yield from self._observe_shared_backward(backward)
            return
        if backward.is_outermost and not backward.accumulates:
            self._follow_differentiation(backward)
        unreached = []
        for replica, before in self._watched if backward.accumulates else ():
            if not replica.has_reached_all(before):
                unreached.append((replica, before))
        try:
            yield
        except CallFailed as failure:
            self._explain(backward, failure.error)
            return
        for replica, before in unreached:
            if replica.has_reached_all(before) and replica.can_finish_early():
                self._finished_early[replica] = states_of(replica.parameters)
        for replica in self.all() if backward.is_outermost and backward.accumulates else ():
            if replica.is_armed:  # alone, it is followed only so far as PyTorch's errors need
                replica.is_armed, replica.step_site = False, None
                replica.origin = Origin("", replica.next_origin.forward, backward.site)

    def _follow_differentiation(self, backward: Backward) -> None:
        reached = [replica for replica in self.shared() if not replica.taken.isdisjoint(map(id, backward.inputs))]
        for callback in self.before_backward if reached else ():
            callback()
        for replica in reached:
            origin = Origin(causes.ASSIGNED, replica.next_origin.forward, backward.site)
            origin = origin._replace(exchanges=self._collectives.exchanges.count)
            replica.differentiated = origin, states_of(replica.parameters)

    def _observe_shared_backward(self, backward: Backward) -> Observation:
        for callback in self.before_backward:
            callback()
        collectives, replicas = self._collectives, self.shared()
        origin = Origin("", None, backward.site, collectives.exchanges.count)
        before = [states_of(replica.parameters) for replica in replicas]
        armed: dict[Group, list[Replica]] = {}
        for replica in replicas:
            group = self.group_of(replica) if replica.is_armed else None
            if group is not None:
                armed.setdefault(group, []).append(replica)
        team, call = collectives.team, Call(calls.GRADIENTS, purpose=calls.TRAINING, site=backward.site)
        if team is not None:
            for group, members in armed.items():
                team.hide(group, call, functools.partial(_will_reduce, members, backward))
        collectives.backwards += 1
        self._watched, self._finished_early = list(zip(replicas, before)), {}
        try:
            yield
        except CallFailed as failure:
            has_sent = [team.unhide(group) for group in armed] if team else []
            if not self._explain(backward, failure.error) and team and any(has_sent) and is_from_backend(failure.error):
                team.explain(failure.error)
            return
        finally:
            collectives.backwards -= 1
            finished_early, self._watched, self._finished_early = self._finished_early, [], {}
        silent = [replica for group in armed if team and not team.unhide(group) for replica in armed[group]]
        self._follow_backward(replicas, before, origin, silent)
        for replica, states in finished_early.items():
            changes = zip(replica.parameters, states, states_of(replica.parameters))
            late = [parameter for parameter, old, new in changes if old != new]
            if late and not replica.is_armed and replica not in silent:
                replica.is_suspected = True
                errors.report_late_gradients(self._session, replica, late, backward)

    def _follow_backward(
        self, replicas: list[Replica], before: list[list[GradientState]], origin: Origin, silent: list[Replica]
    ) -> None:
        """The group of a `silent` replica made no collective."""
        self.latest_backward, self.latest_reduced = origin, None
        averaged = []
        for replica, states in zip(replicas, before):
            earlier = replica.origin
            if replica.follow_backward(states, origin.backward, origin.exchanges, replica not in silent):
                averaged.append(replica)
            for callback in self.after_backward if replica.origin is not earlier else ():
                callback(replica, origin.backward)
        if self._collectives.team is not None:
            unfinished = [replica for replica in replicas if replica.awaited]
            self._collectives.team.unreached = unfinished[0].name_unreached if unfinished else None
        if averaged:
            self.latest_reduced = range(self._exchanges_at_forward or 0, self._collectives.exchanges.count)
            self._exchanges_at_forward = None
        for replica in replicas:  # two wrappers may share parameters
            for other in averaged if replica.local else ():
                for key in other.taken - other.moved:
                    replica.local.pop(key, None)

    def _explain(self, backward: Backward, error: BaseException) -> bool:
        """Whether the error is one of the reducer's own."""
        if errors.is_ready_twice(error):
            errors.explain_ready_twice(self._session, self.all(), backward, error)
            return True
        return self._explain_unfinished([replica for replica in self.all() if replica.is_armed], error, backward.site)

    def _explain_unfinished(self, replicas: list[Replica], error: BaseException, site: sites.Site) -> bool:
        if not replicas or not errors.is_unfinished(error):
            return False
        for callback in self.on_unfinished:
            callback(replicas[-1])
        errors.explain_unfinished(self._session, replicas[-1], error, site)
        return True


def _let_group_outlive_reducer(wrapper: Any) -> None:
    """Freeing a gloo group joins its threads, which may need the interpreter's lock to drop their last collective. The
    group's Python object lets go of the lock for that. A reducer does not, so PyTorch 2.13 can deadlock if a reducer
    is the last to hold the group. The race is PyTorch's own, but our timing must not be what tips a job into it."""
    for holder in filter(None, map(vars(wrapper).get, ("reducer", "logger"))):  # the logger holds the reducer
        weakref.finalize(holder, id, wrapper.process_group).atexit = False


def _will_reduce(replicas: list[Replica], backward: Backward) -> bool:
    leaves = set() if backward.inputs else leaves_below(backward.roots)
    return any(replica.will_reduce(leaves) for replica in replicas)
