"""Observes process groups: their beginning and end, and every call on them that passes through Python."""

from __future__ import annotations

import functools
import multiprocessing.util
import sys
import threading
import traceback
from typing import Any, Callable

import torch
from torch.distributed.algorithms.join import Join

from .. import _sites as sites
from .._internals import Tensor, tensors_in
from .._observing import CallFailed, Observation
from .._session import Session
from .._shim import Event
from . import calls
from .calls import Call, Method
from .exchanges import Exchanges
from .native import Native
from .order import Group
from .team import FAILED, UNWATCHED, Issued, Team, open_boards
from .watch import Watch
from .whereabouts import Wait, site_among

_SOME_CALL = Wait("a collective")


class Collectives:
    def __init__(self, session: Session, native: Native) -> None:
        self.team: Team | None = None  # while this process is one of several ranks
        self.exchanges = Exchanges()
        self.before_leaving: list[Callable[[], None]] = []  # the boards can still be read
        self.forward_purpose: str | None = None  # inside a DDP forward
        self.backwards = 0  # that are running
        self._session, self._native = session, native
        self._watch: Watch | None = None
        self._latest: tuple[int, Issued | Wait] = 0, _SOME_CALL  # with the id of its Work
        self._is_shadowing = False
        self._exit_status: Any = None

    def attach(self) -> None:
        session, dist = self._session, torch.distributed
        c10d, group = dist.distributed_c10d, dist.ProcessGroup
        for name, method in calls.METHODS.items():
            if hasattr(group, name):
                session.observe("collectives", (group, name, functools.partial(self._observe_collective, method)))
        can_follow = session.observe(
            "ranks that disagree on a collective",
            (c10d, "_update_default_pg", self._observe_default_group),
            (dist, "destroy_process_group", self._observe_destruction),
        )
        session.trace.before_close.append(self._leave_at_exit)
        session.on_close(lambda: self._leave(UNWATCHED))
        session.after_fork(self._forget)
        if can_follow and dist.is_initialized():
            self._join(is_late=True)

    @functools.cached_property
    def _sees_every_call(self) -> bool:
        """Asked when the process first joins other ranks, so that a job of one pays for none of these observers."""
        dist, group = torch.distributed, torch.distributed.ProcessGroup
        verbs = {"send": "send", "recv": "recv", "recv_anysource": "recv from any rank", "monitored_barrier": None}
        verbs.update(dict.fromkeys(name for name in ("_start_coalescing", "_end_coalescing") if hasattr(group, name)))
        return self._session.observe(
            "ranks that disagree on a collective",
            *[(group, name, functools.partial(self._observe_unnumbered, verb)) for name, verb in verbs.items()],
            (dist, "_broadcast_coalesced", self._observe_coalesced_broadcast),
            (dist, "_verify_params_across_processes", self._observe_constructor),
            (getattr(dist.distributed_c10d, "Work", None), "wait", self._observe_wait),
            (Join, "__exit__", self._observe_shadowing),
            (sys, "exit", self._observe_exit),
        )

    def group(self, process_group: Any) -> Group | None:
        return None if self.team is None else self.team.order.group(process_group)

    def _join(self, is_late: bool = False) -> None:
        dist, trace = torch.distributed, self._session.trace
        if dist.get_world_size() < 2 or dist.get_backend() == "fake" or not self._sees_every_call:
            return
        try:
            boards = open_boards(dist.get_rank(), dist.get_world_size(), self._native)
        except (OSError, RuntimeError) as error:
            trace.note(f"the ranks' collectives are not compared, and --timeout has no effect: {error}")
            return
        self.team = Team(self._session, self._native, boards, self._prepare_to_leave)
        if is_late:
            self.team.order.adopt_groups()
        self._watch = Watch(self.team)
        if multiprocessing.parent_process() is not None:  # a forked one leaves without running `atexit`
            multiprocessing.util.Finalize(None, self._leave_at_exit, exitpriority=-99)

    def _forget(self) -> None:
        self.team = self._watch = None

    def _prepare_to_leave(self) -> None:
        for callback in self.before_leaving:
            callback()

    def _leave(self, ending: str, site: sites.Site = None) -> None:
        try:
            if self.team is None or self._watch is None:
                self._prepare_to_leave()
                return
            self._watch.stop()
            self.team.leave(ending if self._session.guard.is_on else UNWATCHED, site)
        except Exception as fault:
            self._session.guard.fail(fault)
        finally:
            self._forget()

    def _ending(self) -> str:
        error = sys.exc_info()[1]
        status = error.code if isinstance(error, SystemExit) else error or self._exit_status
        return FAILED if status or hasattr(sys, "last_value") else calls.LEFT

    def _leave_at_exit(self) -> None:
        frames = [frame for frame, _ in traceback.walk_tb(getattr(sys, "last_traceback", None))]
        self._leave(self._ending(), site_among(reversed(frames)))

    def _observe_exit(self, status: Any = None) -> Observation:
        self._exit_status = status
        yield

    def _observe_default_group(self, process_group: Any) -> Observation:
        self._leave(self._ending(), sites.here())
        yield
        if process_group is not None:
            self._join()

    def _observe_destruction(self, group: Any = None) -> Observation:
        """Comes before `_update_default_pg`, and may wait for the other ranks in between."""
        if group is None or group is torch.distributed.group.WORLD:
            self._leave(self._ending(), sites.here())
        yield

    def _observe_shadowing(self, *_args: Any) -> Observation:
        self._is_shadowing = True
        try:
            yield
        finally:
            self._is_shadowing = False

    def _observe_collective(self, method: Method, process_group: Any, /, *args: Any, **_kwargs: Any) -> Observation:
        site, outputs = self._session.here(), tensors_in(args[:1])
        size = sum(tensor.numel() * tensor.element_size() for tensor in outputs)
        self._session.trace.record_event(Event.COLLECTIVE, site, name=method.kind, size=size)
        self.exchanges.add(method, outputs)
        team, group = self.team, self.group(process_group)
        if team is None or group is None:
            return
        issued = team.post(group, method.call(args, site, self.backwards > 0, self._is_shadowing))
        self._latest = id((yield)), issued

    def _observe_unnumbered(self, verb: str | None, process_group: Any, /, *args: Any, **_kwargs: Any) -> Observation:
        """Some back ends give these calls numbers too, though only some ranks make them."""
        team, group = self.team, self.group(process_group)
        if team is None or group is None:
            return
        wait = _SOME_CALL
        if verb is not None:
            has_peer = verb in ("send", "recv") and len(args) == 3
            wait = team.count_message(group, verb, *(args[1:] if has_peer else (None, None)))
        with team.order.lock:
            number = group.paused_at = group.number()
        try:
            self._latest = id((yield)), wait
        finally:
            with team.order.lock:
                group.paused_at = None
                group.skipped += group.number() - number

    def _observe_coalesced_broadcast(
        self, process_group: Any, tensors: list[Tensor], _bucket_size: int, src: int = 0
    ) -> Observation:
        team, group = self.team, self.group(process_group)
        if team is None or group is None or not tensors:
            return
        kind = calls.BUFFERS if self.forward_purpose else calls.STATE
        size = sum(map(torch.Tensor.numel, tensors))
        site = self._session.here()
        call = Call(kind, size, "values", src, None, self.forward_purpose, site, False, self._is_shadowing)
        yield from self._wait(team, team.post(group, call))

    def _observe_constructor(self, process_group: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        team, group = self.team, self.group(process_group)
        if team is not None and group is not None:
            yield from self._wait(team, team.post(group, Call(calls.CONSTRUCTOR, site=sites.here())))

    def _observe_wait(self, work: Any, /, *args: Any, **kwargs: Any) -> Observation:
        """A wait with a time limit of its own may be a poll."""
        if self.team is not None and not args and not kwargs:
            yield from self._wait(self.team, self._latest[1] if id(work) == self._latest[0] else _SOME_CALL)

    def _wait(self, team: Team, call: Issued | Wait) -> Observation:
        is_job = threading.get_ident() == team.thread.ident
        team.waiting = call if is_job else team.waiting
        try:
            yield
        except CallFailed as failure:
            if isinstance(failure.error, RuntimeError):
                team.explain(failure.error)
        finally:
            team.waiting = None if is_job else team.waiting
            team.activity += 1
