"""Has what was observed judged and recorded, and tells the user of it."""

from __future__ import annotations

import atexit
import json
import os
import threading
import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any, Callable

from . import ConflictWarning
from . import _listeners as listeners
from ._observing import StopJob
from ._startup import say

if TYPE_CHECKING:
    from ._session import Session
    from ._trace import Trace

Report = dict[str, Any]  # as shim/observation.h describes it, without "outcome"

_EXPLAINED = "_gradwatch_explained"
_NOWHERE = "<unknown>", 0

_closed_traces: Counter[tuple[int, str]] = Counter()  # by process and run


def is_explained(error: BaseException) -> bool:
    return hasattr(error, _EXPLAINED)


def _is_silenced_by_accident(message: str) -> bool:
    """Many training scripts open with `warnings.filterwarnings("ignore")`, which was not written with us in mind."""
    for action, pattern, category, module, _ in warnings.filters:
        if issubclass(ConflictWarning, category) and module is None and (pattern is None or pattern.match(message)):
            return action == "ignore" and pattern is None and category is not ConflictWarning
    return False


def _tell_of_backward() -> None:
    listeners.tell_once("backward", "ran")


class Reports:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._run = os.fsdecode(trace.options.run_id)
        self._lock = threading.RLock()  # the ranks' watch thread reports too
        self.held_back: list[Callable[[], None]] = []  # each reports what its part has yet to, and may be called often

    def attach(self, session: Session) -> None:
        self._guard, self._loop = session.guard, session.loop
        self._trace.before_close.insert(0, self._count_trace)  # it runs last, after the late reports
        session.guard.on_fault.append(lambda *_: listeners.tell_once("recorder", "failed"))
        session.after_fork(lambda: setattr(self, "_lock", threading.RLock()))
        self.held_back.append(session.audits.answer_now)
        self.follow_listeners()

    def conclude(self) -> None:
        """For a session of `watch()` that opens or closes while the recorder goes on."""
        try:
            for report in self.held_back if self._guard.is_on else ():
                report()
        except Exception as fault:
            self._guard.fail(fault)

    def follow_listeners(self) -> None:
        """Call when a session of `watch()` has opened or closed. Each place will be warned of anew."""
        self._trace.library.gw_torch_listen(self._trace.handle, listeners.exist())
        if listeners.exist() and _tell_of_backward not in self._loop.before_next_backward:
            self._loop.before_next_backward.append(_tell_of_backward)

    def warn(self, report: Report) -> None:
        """For a call that passed. Each place is warned of once."""
        message, place = self._report(report, "passed")
        if not message:
            return
        try:
            warnings.warn_explicit(message, ConflictWarning, *place)
        except ConflictWarning as error:  # the job's filters ask for that
            if not self._guard.is_on or threading.current_thread() is not threading.main_thread():
                say(message)
            self._guard.raise_later(error.with_traceback(None))
        if _is_silenced_by_accident(message):
            say(message)

    def stop(self, report: Report) -> None:
        """For a call that has yet to run, under --on-conflict stop. Fails that call if it would do harm."""
        message, _ = self._report(report, "stoppable")
        if message:
            raise StopJob(message)

    def stop_ahead(self, report: Report) -> None:
        """Like `stop`, for a call that is reported again if it runs. So nothing is recorded unless it is stopped."""
        self.stop({**report, "is_forecast": True})

    def explain(self, report: Report, error: BaseException) -> None:
        """For a call that PyTorch failed. The explanation is printed after the error, whose type and text stay."""
        message, _ = self._report(report, "raised")
        if not message:
            return
        setattr(error, _EXPLAINED, True)
        add_note = getattr(error, "add_note", None)
        if add_note is not None:
            add_note("\n" + message)
        else:  # before Python 3.11
            atexit.register(say, "\n" + message)

    def _count_trace(self) -> None:
        _closed_traces[os.getpid(), self._run] += self._trace.is_open

    def _report(self, report: Report, outcome: str) -> tuple[str | None, tuple[str, int]]:
        """What to tell the user, if anything, and at which line."""
        with self._lock:
            message = self._trace.report({**report, "outcome": outcome})
            text = self._trace.library.gw_torch_latest_rows(self._trace.handle)
        news = json.loads(text.decode(errors="replace")) if text else {}
        if not news.get("conflicts"):
            return message, _NOWHERE
        restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT", "")
        attempt = (int(restarts) if restarts.isdecimal() else 0) + _closed_traces[os.getpid(), self._run]
        for row in news["conflicts"]:
            row.update(run=self._run, attempt=attempt)
        listeners.tell(news)
        first = news["conflicts"][0]
        places = [(first[f"{role}_file"], first[f"{role}_line"]) for role in ("write", "backward")]
        return message, next((place for place in places if place[0]), _NOWHERE)
