"""Has what was observed judged and recorded, and tells the user of it."""

from __future__ import annotations

import atexit
from typing import Any

from ._observing import StopJob
from ._startup import say
from ._trace import Trace

Report = dict[str, Any]  # as shim/judge.h describes it, without "outcome"

_EXPLAINED = "_gradwatch_explained"


def is_explained(error: BaseException) -> bool:
    return hasattr(error, _EXPLAINED)


class Reports:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def warn(self, report: Report) -> None:
        """For a call that passed. Each place is warned of once."""
        message = self._trace.report({**report, "outcome": "passed"})
        if message:
            say(message)

    def stop(self, report: Report) -> None:
        """For a call that has yet to run, under --on-conflict stop. Fails that call if it would do harm."""
        message = self._trace.report({**report, "outcome": "stoppable"})
        if message:
            raise StopJob(message)

    def explain(self, report: Report, error: BaseException) -> None:
        """For a call that PyTorch failed. The explanation is printed after the error, whose type and text stay."""
        message = self._trace.report({**report, "outcome": "raised"})
        if not message:
            return
        setattr(error, _EXPLAINED, True)
        add_note = getattr(error, "add_note", None)
        if add_note is not None:
            add_note("\n" + message)
        else:  # before Python 3.11
            atexit.register(say, "\n" + message)
