"""Finds the place in the user's code that a call came from."""

from __future__ import annotations

import os
import sys
from types import CodeType, FrameType
from typing import Optional

import torch

Site = Optional[tuple[str, int]]  # an absolute path and a line

USER = 100  # the highest standing: the search for a site ends at such a frame

_MODULE_CALL = torch.nn.Module._call_impl.__code__
_FRAMEWORK = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<frozen", "<eval_with_key")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def _absolute(file: str) -> str:
    path = file if file.startswith("<") else os.path.abspath(file)
    return os.fsencode(path).decode(errors="replace")


class _UserPaths(dict[str, str]):
    """From a code object's file to its absolute path, or to "" if it is a library's."""

    def __missing__(self, file: str) -> str:
        is_library = file.startswith((*_FRAMEWORK, _STANDARD_LIBRARY)) or _PACKAGE_FOLDERS & set(file.split(os.sep))
        self[file] = "" if is_library else _absolute(file)
        return self[file]


_user_paths = _UserPaths()


def _user_frame(frame: FrameType | None) -> FrameType | None:
    while frame is not None and not _user_paths[frame.f_code.co_filename]:
        frame = frame.f_back
    return frame


def _outside_framework(frame: FrameType | None) -> FrameType | None:
    while frame is not None and frame.f_code.co_filename.startswith(_FRAMEWORK):
        frame = frame.f_back
    return frame


def standing(code: CodeType) -> int:
    """A site is the innermost frame of the highest standing on the stack, and never one of 0. The native write log
    walks stacks by this rule too, and asks once for each code object."""
    if _user_paths[code.co_filename]:
        return USER
    return 0 if code.co_filename.startswith(_FRAMEWORK) else 1  # 1 serves a program that is an installed package


def site_at(code: CodeType, line: int) -> Site:
    return _user_paths[code.co_filename] or _absolute(code.co_filename), line


def _site_from(start: FrameType | None) -> Site:
    frame = _user_frame(start) or _outside_framework(start)
    return None if frame is None else site_at(frame.f_code, frame.f_lineno)


def here() -> Site:
    """Only for observers, which lie three frames deep. Python makes an object of each frame that is looked at."""
    return _site_from(sys._getframe(3).f_back)


def outermost_forward() -> Site:
    """A trainer library's own call of the model does not count: it would put every save on the line with `fit`."""
    frame: FrameType | None = sys._getframe(1)
    outermost = None
    calls = []
    while frame is not None:
        if frame.f_code is _MODULE_CALL:
            calls.append(frame)
        frame = frame.f_back
    for call in reversed(calls):
        caller = _outside_framework(call)
        outermost = outermost or caller
        if caller is not None and _user_paths[caller.f_code.co_filename]:
            return _site_from(caller)
    is_installed_program = outermost is not None and _user_frame(outermost) is None
    return _site_from(outermost) if is_installed_program else None
