"""The thread that looks at a rank while the job's own thread cannot, because it is blocked or busy.

Time decides only when it looks, and when `--timeout` has passed. It never decides that the ranks mismatch.
"""

from __future__ import annotations

import itertools
import os
import threading
import time
from typing import Any

import torch

from . import divergence
from .team import FAILED, TIMED_OUT, Team
from .whereabouts import Status, frames_of, is_deadlocked, post_status, read_status, site_among

_TICK = 0.5  # seconds
_LONGEST_PAUSE = 16  # ticks between two comparisons with the other ranks, while this one stands still
_SECONDS_UNTIL_A_NOTE = 600
_DISTRIBUTED = os.path.dirname(torch.distributed.__file__) + os.sep


class Watch:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._job = team.thread
        self._stop = threading.Event()
        self._ticks = 0
        self._progress: Any = None
        self._quiet_ticks = 0  # since the rank's last call
        self._patience = 2  # grows in a job whose steps are long, since a comparison across hosts costs files
        self._position: Any = None
        self._stuck_since = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="gradwatch-ranks", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """A daemon thread that is inside PyTorch when the interpreter ends would abort the process."""
        self._stop.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _run(self) -> None:
        team = self._team
        try:
            while not self._stop.wait(_TICK) and team.session.guard.is_on:
                with team.order.lock:
                    if not team.has_left:
                        self._look()
        except Exception as fault:
            team.session.guard.fail(fault)

    def _look(self) -> None:
        team, order = self._team, self._team.order
        step = team.session.trace.step
        is_odd = any([order.catch_up(group, step, group.number()) for group in order.groups() if group.hidden])
        status = team.status(site_among(frames_of(self._job)))
        post_status(team.boards, status, step)
        self._follow_progress()
        is_standing = self._quiet_ticks >= self._patience and self._quiet_ticks % self._patience == 0
        if is_standing:
            order.post_unseen(status.site, step)
        if is_odd or is_standing or self._ticks & (self._ticks - 1) == 0:
            self._compare(status)
        if is_standing and status.wait and team.is_to_stop():
            team.end_job(FAILED, status.site)
        if team.native.timeout is not None and self._has_a_neighbour_timed_out():
            team.end_job(TIMED_OUT, status.site)
        waited = time.monotonic() - self._stuck_since
        if waited >= (team.native.timeout or _SECONDS_UNTIL_A_NOTE) and self._is_waiting(status):
            self._give_up(status, waited)

    def _follow_progress(self) -> None:
        progress = self._team.order.posts, self._team.activity
        self._ticks += 1
        if progress == self._progress:
            self._quiet_ticks += 1
        else:
            self._patience = min(self._patience * (2 if self._quiet_ticks >= self._patience else 1), _LONGEST_PAUSE)
            self._progress, self._quiet_ticks = progress, 0
        frame = next(frames_of(self._job), None)
        position = progress, self._team.session.trace.position, frame and (frame.f_code, frame.f_lasti)
        if position != self._position:
            self._position, self._stuck_since = position, time.monotonic()

    def _compare(self, status: Status) -> None:
        team = self._team
        team.boards.exchange()
        if team.divergence is None:
            team.tell(divergence.find(team.order))
        if team.divergence is None and is_deadlocked(team.boards, status):
            team.tell(divergence.of_deadlock(team.boards))

    def _has_a_neighbour_timed_out(self) -> bool:
        """So that the rank which the others waited for ends too, also where no launcher sees to that."""
        boards = self._team.boards
        neighbours = {(boards.rank + side) % boards.world_size for side in (-1, 1)}
        return any(read_status(boards, rank).ending == TIMED_OUT for rank in neighbours)

    def _is_waiting(self, status: Status) -> bool:
        """On a GPU a collective returns at once, and the job then stands still in some later line."""
        innermost = itertools.islice(frames_of(self._job), 2)
        is_in_distributed = any(frame.f_code.co_filename.startswith(_DISTRIBUTED) for frame in innermost)
        return bool(status.wait or is_in_distributed or self._team.divergence or self._team.order.is_ahead())

    def _give_up(self, status: Status, waited: float) -> None:
        team = self._team
        self._compare(status)
        words = f"rank {team.boards.rank} has waited {waited:.0f} s for the others"
        if team.native.timeout is None:
            self._stuck_since = float("inf")
            if team.divergence is None and team.boards.claim("noted"):
                team.show_ranks(f"gradwatch: note: {words}, and no mismatch was seen. --timeout would end the job.")
            return
        if team.boards.claim("ended"):
            team.show_ranks(f"gradwatch: ending the job: {words} (--timeout is {team.native.timeout:g}).")
        team.end_job(TIMED_OUT, status.site)
