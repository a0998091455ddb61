"""Wraps PyTorch's functions with observers, whose faults never reach the job.

An observer is a generator function with the parameters of the function that it observes. It runs up to its `yield`
before the call and is then sent the result, or is thrown `CallFailed`. It may return early to ignore the call.
"""

from __future__ import annotations

import functools
import gc
import os
import sys
import traceback
from collections.abc import Generator
from types import CodeType, FunctionType
from typing import Any, Callable

from ._internals import is_compiling
from ._startup import say

Observation = Generator[None, Any, None]
Observer = Callable[..., Observation]

_PACKAGE_FOLDER = os.path.dirname(__file__)


class CallFailed(Exception):
    """The observed call raised `error`, which goes on to the job untouched."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


class StopJob(Exception):
    """The one thing that an observer may raise on purpose, before the call: --on-conflict stop."""


class Guard:
    """After a fault the recorder's picture of the job may be wrong, so all observers stop for good."""

    def __init__(self) -> None:
        self.is_on = True
        self.on_fault: list[Callable[[str], None]] = []  # each is given the reason, as a clause
        self._owed: list[Exception] = []

    def raise_later(self, error: Exception) -> None:
        """For a warning that the job's filters or --on-conflict stop make an error. It is raised once the call's
        observers have finished."""
        self._owed.append(error)

    def fail(self, fault: Exception) -> None:
        if self.is_on:
            self.is_on = False
            places = [place for place in traceback.extract_tb(fault.__traceback__) if _PACKAGE_FOLDER in place.filename]
            where = f"{os.path.basename(places[-1].filename)}:{places[-1].lineno}" if places else "unknown"
            say(f"gradwatch: note: the recorder failed, and the job goes on unrecorded ({where}: {fault!r})")
            for callback in self.on_fault:
                callback(f"the recorder failed ({where}: {fault!r})")

    def call(self, function: Any, args: Any, kwargs: dict[str, Any], observation: Observation | None) -> Any:
        """This is on the path of every observed call, so it makes no calls of its own while all goes well."""
        try:
            is_waiting = observation is not None and next(observation, True) is None
        except StopJob as stop:
            raise RuntimeError(*stop.args) from None
        except Exception as fault:
            self.fail(fault)
            is_waiting = False
        if observation is None or not is_waiting:
            return function(*args, **kwargs)
        try:
            result = function(*args, **kwargs)
        except BaseException as error:
            self._tell_of_failure(observation, CallFailed(error))
            raise
        try:
            next(map(observation.send, (result,)), None)  # a StopIteration that reached Python would be slow
        except Exception as fault:
            self.fail(fault)
        if self._owed:
            raise self._owed.pop(0)
        return result

    def _tell_of_failure(self, observation: Observation, failure: CallFailed) -> None:
        try:
            observation.throw(failure)
        except (StopIteration, CallFailed):
            pass
        except Exception as fault:
            self.fail(fault)
        finally:
            del failure  # it refers to this frame, and the cycle would keep the job's tensors alive

    def wrap(self, function: Callable[..., Any], observer: Observer) -> Callable[..., Any]:
        @functools.wraps(function)
        def observed(*args: Any, **kwargs: Any) -> Any:
            if is_compiling() or not self.is_on:
                return function(*args, **kwargs)
            try:
                observation = observer(*args, **kwargs)
            except TypeError:  # the call is wrong, and the function will say so
                observation = None
            return self.call(function, args, kwargs, observation)

        return observed


def hide_from_compiler() -> None:
    """torch.compile tries to compile every Python frame that runs below a compiled function, ours among them."""
    skip_code = getattr(sys.modules.get("torch._dynamo.eval_frame"), "skip_code", None)
    if skip_code is None:
        return
    codes = [function.__code__ for function in gc.get_objects() if type(function) is FunctionType]
    codes = [code for code in codes if code.co_filename.startswith(_PACKAGE_FOLDER)]
    while codes:
        code = codes.pop()
        skip_code(code)
        codes.extend(inner for inner in code.co_consts if isinstance(inner, CodeType))
