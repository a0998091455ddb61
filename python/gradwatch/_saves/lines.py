"""Finds the line of a change that no op makes, such as a write through NumPy, by looking after each line.

Tracing is slow, so it runs only in an audit, only for a bounded number of lines, and never beside a debugger.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any, Callable

from .. import _internals as internals
from .. import _sites as sites
from .._session import Session
from .._sites import Site

Check = Callable[[Site], bool]  # is given the line that has just run, and says whether to go on

_MOST_EVENTS = 2000


def _users_frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        if sites.standing(frame.f_code) == sites.USER:
            yield frame
        frame = frame.f_back


class LineWatch(threading.local):
    def __init__(self, session: Session) -> None:
        self._guard = session.guard
        self._checks: list[Check] = []
        self._running: Site = None
        self._events_left = 0

    def start(self, check: Check) -> None:
        if not self._checks:
            if sys.gettrace() is not None or internals.is_compiling():
                return
            self._move_to(sys._getframe())
            self._events_left = _MOST_EVENTS
            for frame in _users_frames(sys._getframe()):
                frame.f_trace = self._follow
            sys.settrace(self._follow)
        if check not in self._checks:
            self._checks.append(check)

    def stop(self, check: Check | None = None) -> None:
        """Stops one check, or all."""
        was_on = bool(self._checks)
        self._checks = [other for other in self._checks if check is not None and other != check]
        if was_on and not self._checks and sys.gettrace() == self._follow:
            sys.settrace(None)
            for frame in _users_frames(sys._getframe()):
                frame.f_trace = None

    def _move_to(self, frame: FrameType | None) -> None:
        frame = next(_users_frames(frame), None)
        self._running = None if frame is None else sites.site_at(frame.f_code, frame.f_lineno)

    def _follow(self, frame: FrameType, event: str, _argument: Any) -> Any:
        self._events_left -= 1
        if self._events_left < 0 or not self._guard.is_on:
            self.stop()
        if not self._checks or sites.standing(frame.f_code) != sites.USER:
            return None
        try:
            for check in self._checks:
                if not check(self._running):
                    self.stop(check)
            self._move_to(frame.f_back if event == "return" else frame)
        except Exception as fault:
            self._guard.fail(fault)
        return self._follow if self._checks else None
