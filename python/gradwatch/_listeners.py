"""Brings what the recorder finds to the open sessions of `watch()`, also from the processes that the job starts.

Each session listens at a file, to which every recording process appends one line of JSON for each piece of news:

    {"conflicts": [ROW...], "explanation": TEXT}    as shim/rows.h describes it
    {"note": TEXT}
    {"backward": "ran"}                             for the first backward that a process runs under the session
    {"recorder": "failed"}

A child process finds the files in its environment. Under plain `gradwatch run` there are none, and nothing is done.
"""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
import weakref
from typing import Any

from ._startup import say

VARIABLE = "GRADWATCH_LISTENERS"

News = dict[str, Any]

_paths = list(filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)))
_told: dict[str, set[tuple[str, str]]] = {}  # by path


def exist() -> bool:
    return bool(_paths)


def variables() -> dict[str, str]:
    return {VARIABLE: os.pathsep.join(_paths)}


def tell(news: News) -> None:
    for path in list(_paths):
        _append(path, news)


def tell_once(kind: str, text: str) -> None:
    for path in list(_paths):
        told = _told.setdefault(path, set())
        if (kind, text) not in told:
            told.add((kind, text))
            _append(path, {kind: text})


def _append(path: str, news: News) -> None:
    line = json.dumps(news).encode() + b"\n"
    try:
        with open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as file:
            while line:
                line = line[file.write(line) :]
    except FileNotFoundError:  # that session has closed, or is on another host
        return
    except OSError as error:
        say(f"gradwatch: warning: the session's results are incomplete, since {path} cannot be written: {error}")


def _remove(path: str, owner: int) -> None:
    _paths.remove(path)
    _told.pop(path, None)
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            os.unlink(path)


class Listener:
    def __init__(self) -> None:
        self._descriptor, path = tempfile.mkstemp(prefix="gradwatch-session-")
        self._position = 0
        _paths.append(path)
        self._remove = weakref.finalize(self, _remove, path, os.getpid())

    def take_news(self) -> list[News]:
        """All since the last call, but for a line that is still being written."""
        unread = os.fstat(self._descriptor).st_size - self._position
        lines = os.pread(self._descriptor, unread, self._position).split(b"\n")[:-1]
        self._position += sum(len(line) + 1 for line in lines)
        return [json.loads(line) for line in lines]

    def close(self) -> None:
        self._remove()
        os.close(self._descriptor)
