"""`watch()`, and the sessions that it returns.

A process has one recorder, and any number of these sessions may be open on it: a script that calls `watch()` may be
started by `gradwatch run`, or be a test under `pytest --gradwatch`. The recorder follows the variables of `gradwatch
run`, so a session's options are variables that it sets while it is open, and later sessions override earlier ones:

    outer = watch(db="a.db")              the recorder starts
    inner = watch()                       it goes on, and both sessions hear of its conflicts
    safe = watch(on_conflict="protect")   it starts anew with that policy, and still with a.db
    safe.close()                          and anew without

Processes that the job starts meanwhile inherit the variables, and are recorded too.
"""

from __future__ import annotations

import importlib
import os
import threading
from collections.abc import Mapping
from types import TracebackType
from typing import Literal

from . import _listeners as listeners
from ._conflict import Conflict

_BOOT_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_boot")

_lock = threading.RLock()
_open_sessions: list[Session] = []


def _set_variables(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)


def _python_path(with_boot_folder: bool) -> dict[str, str]:
    """Built on the present value, since the job may change its PYTHONPATH while a session is open."""
    before = os.environ.get("PYTHONPATH")
    others = [folder for folder in before.split(os.pathsep) if folder != _BOOT_FOLDER] if before else []
    return {"PYTHONPATH": os.pathsep.join([_BOOT_FOLDER] * with_boot_folder + others)}


class _Recording:
    """The recorder and the variables, from the opening of the first session to the close of the last."""

    current: _Recording | None = None

    def __init__(self) -> None:
        importlib.import_module("torch")  # first, since under `gradwatch run` that starts the recorder
        from ._session import Session as Recorder

        self._recorder = Recorder
        self._was_recording = Recorder.current is not None
        self._had_boot_folder = _BOOT_FOLDER in os.environ.get("PYTHONPATH", "").split(os.pathsep)
        self._before: dict[str, str | None] = {"GRADWATCH_RUN_ID": os.environ.get("GRADWATCH_RUN_ID")}
        self._in_force = dict(self._before)
        self.run = ""

    def record_error(self, error: Exception) -> None:
        """Only for a recording that ends with the session. Otherwise the job may yet catch the error."""
        if self._recorder.current and not self._was_recording:
            self._recorder.current.trace.record_error(error)

    def _wanted(self) -> dict[str, str | None]:
        options = {name: value for session in _open_sessions for name, value in session._options.items()}
        for name in options.keys() - self._before.keys():
            self._before[name] = self._in_force[name] = os.environ.get(name)
        return {**self._before, **options}

    def _is_needed(self) -> bool:
        return bool(_open_sessions) or self._was_recording

    def conclude(self, failed: bool = False) -> None:
        """Has the recorder report what it holds back. Closes it, unless the sessions now open can go on with it."""
        recorder = self._recorder.current
        if recorder and self._wanted() == self._in_force and self._is_needed():
            recorder.reports.conclude()
        elif recorder:
            recorder.close(failed and not self._is_needed())

    def follow_sessions(self) -> None:
        """After `conclude`: makes the variables and the recorder agree with the sessions that are now open."""
        wanted = self._in_force = self._wanted()
        run = {"GRADWATCH_RUN_ID": self.run} if self.run and _open_sessions else {}
        path = _python_path(self._had_boot_folder or bool(_open_sessions))
        _set_variables({**wanted, **run, **path, **listeners.variables()})
        if self._is_needed():
            recorder = self._recorder.current or self._recorder()
            recorder.reports.follow_listeners()
            self.run = os.fsdecode(recorder.trace.options.run_id)
            if _open_sessions:
                os.environ["GRADWATCH_RUN_ID"] = self.run


class Session:
    """What `watch()` returns. Close it, or use it in a `with` statement; its results stay readable after that."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self._options = options
        self._conflicts: list[Conflict] = []
        self._notes: list[str] = []
        self._saw_backward = self._recorder_failed = False
        with _lock:
            self._recording = _Recording.current or _Recording()
            self._listener: listeners.Listener | None = None
            _Recording.current = self._recording
            _open_sessions.append(self)
            try:
                self._recording.conclude()  # before we listen: what is held back is not this session's
                self._listener = listeners.Listener()
                self._recording.follow_sessions()
            except BaseException:
                self._close(failed=False)
                raise

    @property
    def conflicts(self) -> list[Conflict]:
        """Those of this process and of the processes that it started, in order, so far. One that repeats is listed
        for its first 1,000 times, and an ignored one never."""
        self._catch_up()
        return list(self._conflicts)

    @property
    def notes(self) -> list[str]:
        """What the recorder could not see. No conflicts mean all is well only as far as these allow."""
        self._catch_up()
        return self._notes + ["no backward ran, so nothing was checked"] * (not self._saw_backward)

    def close(self) -> None:
        """Stops watching, and completes the trace. Closing twice does no harm."""
        self._close(failed=False)

    def __enter__(self) -> Session:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Exception) and _open_sessions == [self]:
            self._recording.record_error(error)
        self._close(failed=bool(error.code) if isinstance(error, SystemExit) else error is not None)

    def __repr__(self) -> str:
        state = "open" if self in _open_sessions else "closed"
        return f"<gradwatch.Session {state}, conflicts: {len(self.conflicts)}, notes: {len(self.notes)}>"

    def _catch_up(self) -> None:
        with _lock:
            for news in self._listener.take_news() if self._listener else ():
                self._conflicts += [
                    Conflict(**row, explanation=news["explanation"]) for row in news.get("conflicts", ())
                ]
                self._saw_backward |= "backward" in news
                self._recorder_failed |= "recorder" in news
                if "note" in news and news["note"] not in self._notes:
                    self._notes.append(news["note"])

    def _close(self, failed: bool) -> None:
        with _lock:
            if self not in _open_sessions:
                return
            _open_sessions.remove(self)
            try:
                self._recording.conclude(failed)
                self._catch_up()
            finally:
                if self._listener:
                    self._listener.close()
                self._listener = None
                if not _open_sessions:
                    _Recording.current = None
                self._recording.follow_sessions()


def watch(
    *,
    on_conflict: Literal["warn", "stop", "protect"] | None = None,
    record: str | None = None,
    db: str | os.PathLike[str] | None = None,
    trace: bool | None = None,
    keep_steps: int | None = None,
    timeout: float | None = None,
) -> Session:
    """Watches PyTorch until the session is closed: in this process, and in those that it starts meanwhile.

    The options are those of `gradwatch run`. One that is left out keeps the value that it has from an open session or
    from its variable, such as GRADWATCH_ON_CONFLICT.

    Args:
        on_conflict: For a gradient that is silently wrong, "warn" (the default) issues a `ConflictWarning`, and "stop"
            raises a `RuntimeError`. "protect" trains on with the true gradients, also where PyTorch would raise.
        record: "cheap" (the default), "full", or "full:FIRST-LAST" for those steps.
        db: The database to add to; gradwatch.db by default.
        trace: With False, no database is written. The session still has its conflicts.
        keep_steps: Keeps only so many of the last steps in the database, and as many before each conflict.
        timeout: The seconds after which ranks that wait for each other in vain end the job.

    Raises:
        ValueError: An option has a value that cannot be honoured.
    """
    given = {
        "GRADWATCH_ON_CONFLICT": on_conflict,
        "GRADWATCH_RECORD": record,
        "GRADWATCH_DB": os.path.abspath(os.fsdecode(db)) if db else db,
        "GRADWATCH_NO_TRACE": None if trace is None else int(not trace),
        "GRADWATCH_KEEP_STEPS": keep_steps,
        "GRADWATCH_TIMEOUT": timeout,
    }
    if "" in given.values():
        raise ValueError("an option of watch() is empty; leave it out, or give it a value")
    return Session({name: str(value) for name, value in given.items() if value is not None})
