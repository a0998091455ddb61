"""This rank's membership in a job of several, from `init_process_group` until it leaves. It reports GW007."""

from __future__ import annotations

import os
import secrets
import sys
import threading
import time
from collections import Counter
from typing import Any, Callable, NamedTuple

import torch

from .._reports import is_explained
from .._session import Session
from .._sites import Site
from .._startup import say
from . import calls, divergence
from .boards import Boards
from .calls import Call
from .divergence import Divergence, Row
from .native import Native
from .order import Group, Order, Place
from .whereabouts import MOST_CHANNELS, Status, Wait, post_status

FAILED, TIMED_OUT, UNWATCHED = "has failed", "was ended by --timeout", "is no longer watched"

_NEEDS_EVERY_RANK = ("all_reduce", "all_gather", "reduce_scatter", "barrier", calls.CONSTRUCTOR)
_NEEDS_THE_ROOT = ("broadcast", "scatter", calls.BUFFERS, calls.STATE)
_SECONDS_FOR_A_LAST_LOOK = 1.0  # that the other ranks get before a launcher notices this one's end, and kills them
_SECONDS_TO_END = 60


class Issued(NamedTuple):
    """A collective that has been called."""

    call: Call
    group: Group
    number: int

    def as_wait(self, rank: int) -> Wait:
        call, group = self.call, self.group
        name = f"{call}{divergence.in_group(group)}"
        if call.kind in _NEEDS_EVERY_RANK:
            return Wait(name, str(group.key), self.number)
        root = group.members[call.root] if call.kind in _NEEDS_THE_ROOT and call.root is not None else rank
        return Wait(name) if root == rank else Wait(name, str(group.key), self.number, root)


def is_from_backend(error: BaseException) -> bool:
    """Tells the failure of a collective from the other errors that a backward may have."""
    return isinstance(error, RuntimeError) and any(name in str(error).lower() for name in ("gloo", "nccl"))


def open_boards(rank: int, world_size: int, native: Native) -> Boards:
    """The ranks agree on a token through the job's own store, in two calls that wait for no other rank."""
    store = torch.distributed.distributed_c10d._get_default_store()
    attempt = store.add(f"gradwatch/joined/{rank}", 1)
    token = store.compare_set(f"gradwatch/token/{attempt}", "", secrets.token_hex(8)).decode()
    if not token.isalnum():
        raise RuntimeError("the job's store did not keep a token")
    return Boards(token, rank, world_size, native.database_folder)


class Team:
    def __init__(self, session: Session, native: Native, boards: Boards, before_leaving: Callable[[], None]) -> None:
        self.session, self.native, self.boards = session, native, boards
        self.order = Order(boards, session.trace.note)
        self.thread = threading.current_thread()  # the job's
        self.waiting: Issued | Wait | None = None  # what the job is blocked in
        self.activity = 0  # counts the calls that are not posted
        self.messages: Counter[str] | None = Counter()  # by channel; None once they cannot all be counted
        self.has_calls_in_backward = False
        self.unreached: Callable[[], str | None] | None = None  # set while a reduction is unfinished
        self.has_failed = False
        self.has_left = False
        self.divergence: Divergence | None = None  # the first: what follows a mismatch is out of step anyway
        self._has_told = False
        self._was_stopped = False
        self._before_leaving = before_leaving

    def post(self, group: Group, call: Call) -> Issued:
        if self.unreached is not None:
            call = call._replace(unreached=self.unreached())
        with self.order.lock:
            self._heed(self.order.post(group, call, self.session.trace.step))
        self.has_calls_in_backward |= call.is_in_backward
        if not call.is_in_backward:
            self._note_thread()
        return Issued(call, group, group.posted)

    def _note_thread(self) -> None:
        """While one thread waits, another may make the call that the partner needs. So no deadlock can be proved."""
        if threading.get_ident() != self.thread.ident:
            self.messages = None

    def hide(self, group: Group, call: Call, is_certain: Callable[[], bool]) -> None:
        """Before C++ code that may make the call. `is_certain` is asked only if the call would be a mismatch."""
        with self.order.lock:
            place = self.order.hide(group, call, self.session.trace.step)
            if place is not None and self.divergence is None and is_certain():
                self._heed(place)

    def unhide(self, group: Group) -> bool:
        """Whether a call was made."""
        with self.order.lock:
            place = self.order.unhide(group, self.session.trace.step)
            if place is not None and self.divergence is None:
                self.tell(divergence.find(self.order))
        return group.has_made_hidden_call

    def _heed(self, place: Place | None) -> None:
        """The job's call has yet to be made, so it can still be stopped."""
        if place is None or self.divergence is not None:
            return
        found = divergence.find(self.order) or divergence.of_mismatch(self.order, place)
        if self.session.trace.options.stop:
            self._record(found.rows)
            self.divergence, self._has_told, self._was_stopped = found, True, True
            self.session.reports.stop(found.report)
        else:
            self.tell(found)

    def tell(self, found: Divergence | None) -> None:
        """One rank speaks for all. The others explain it if their own call fails."""
        if found is None or self.divergence is not None:
            return
        self.divergence = found
        if self.boards.claim("told"):
            self._has_told = True
            self._record(found.rows)
            self.session.reports.warn(found.report)

    def is_to_stop(self) -> bool:
        """Under --on-conflict stop, unless the job was given an error that it may handle."""
        return self.divergence is not None and not self._was_stopped and bool(self.session.trace.options.stop)

    def explain(self, error: BaseException) -> None:
        """For the error of a collective, which says nothing of the other ranks."""
        self.has_failed = True
        if self._has_told or is_explained(error):
            return
        with self.order.lock:
            self.order.has_lost_a_rank = any(words in str(error) for words in ("closed by peer", "reset by peer"))
            self.boards.exchange()
            found = divergence.find(self.order) or self.divergence
            rows = found.rows if found else divergence.rows_from_statuses(self.boards)
            self._record(rows)
            self._has_told = True
            if found is None:
                add_note = getattr(error, "add_note", say)  # from Python 3.11 on
                add_note(divergence.table("gradwatch: no mismatch was seen. The ranks were here:", rows))
            else:
                self.divergence = found
                self.session.reports.explain(found.report, error)

    def count_message(self, group: Group, verb: str, peer: int | None, tag: Any) -> Wait:
        """For a send or a receive, which ends only when `peer` has made the other half."""
        self.activity += 1
        self._note_thread()
        if peer is None or not 0 <= peer < len(group.members):
            self.messages = None
            return Wait(verb)
        rank, partner = self.boards.rank, group.members[peer]
        name = f"{verb} {'to' if verb == 'send' else 'from'} rank {partner}"
        if self.messages is None or len(self.messages) > MOST_CHANNELS:
            self.messages = None
            return Wait(name)
        own = f"{group.key} {verb} {partner} {tag}"
        self.messages[own] += 1
        other = f"{group.key} {'recv' if verb == 'send' else 'send'} {rank} {tag}"
        return Wait(name, other, self.messages[own] - 1, partner)

    def status(self, site: Site) -> Status:
        """The wait is read before the counts, so that it has ended if they are of a later moment."""
        waiting, groups = self.waiting, self.order.groups()
        wait = waiting.as_wait(self.boards.rank) if isinstance(waiting, Issued) else waiting
        for group in groups:
            hidden = group.hidden
            if wait is None and hidden is not None and group.has_made_hidden_call:
                # A backward that makes calls of its own may go on to them while its gradients are under way.
                is_blocked = hidden.kind == calls.GRADIENTS and not self.has_calls_in_backward
                wait = Wait(
                    f"{hidden}{divergence.in_group(group)}", str(group.key) if is_blocked else None, group.posted
                )
        messages = self.messages
        if messages is None or len(groups) > MOST_CHANNELS:
            return Status(site, wait)
        return Status(site, wait, {**messages, **{str(group.key): group.number() for group in groups}})

    def show_ranks(self, heading: str) -> None:
        rows = divergence.rows_from_statuses(self.boards)
        self._record(rows)
        say(divergence.table(heading, rows))

    def _record(self, rows: list[Row]) -> None:
        if not self.session.trace.is_open:
            self.session.trace.open()
        self.native.record_whereabouts({row.rank: (row.doing, row.site) for row in rows})

    def leave(self, ending: str, site: Site = None) -> None:
        """To leave in good order is a call like any other, which the others' collectives do not meet."""
        with self.order.lock:
            if self.has_left:
                return
            self.has_left = True
            step = self.session.trace.step
            ending = FAILED if self.has_failed and ending != TIMED_OUT else ending
            try:
                unreached = self.unreached() if self.unreached else None
                if ending == FAILED:
                    self.order.post_unseen(site, step)
                for group in self.order.groups() if ending == calls.LEFT else ():
                    self.order.post(group, Call(calls.LEFT, site=site, unreached=unreached), step)
                post_status(self.boards, Status(site, ending=ending), step)
                self.boards.exchange()
                self.tell(divergence.find(self.order))
                self._before_leaving()
            finally:
                self.boards.close()

    def end_job(self, ending: str, site: Site) -> None:
        """From the watch thread. Nothing can take back a collective, so the process ends as it stands."""
        trace = self.session.trace
        threading.Timer(_SECONDS_TO_END, os._exit, [1]).start()  # whatever waits for a hung device waits for ever
        try:
            self.leave(ending, site)
            if ending == TIMED_OUT and trace.is_open:
                trace.record_error(TimeoutError(f"a rank waited for more than --timeout, {self.native.timeout:g} s"))
            trace.before_close.clear()
            trace.close(failed=True)
            sys.stdout.flush()
            time.sleep(_SECONDS_FOR_A_LAST_LOOK)
        finally:
            os._exit(1)
