"""Finds the place in the user's code that a call came from.

A site is the innermost frame of the highest standing. Under Lightning, say, from the outside in:

    train.py:40   trainer.fit(task)       the user's     <- the site of the backward and the step
    lightning/... training_step(...)      a library's
    train.py:21   self.encoder(x)         the user's     <- the outermost forward
    model.py:9    return self.norm(x)     the user's     <- the site of the op
    torch/nn/...  F.batch_norm(...)       the framework's

A library's frame is a site only on a stack that has none of the user's. `_ownership` says whose a file is.
"""

from __future__ import annotations

import os
import sys
from types import CodeType, FrameType
from typing import Optional

import torch

from . import _cells as cells
from ._ownership import Owner, owner_of

Site = Optional[tuple[str, int]]  # an absolute path or a notebook's cell, and a line

USER = 100  # the highest standing: the search for a site ends at such a frame

_STANDINGS = {Owner.FRAMEWORK: 0, Owner.PYTHON: 1, Owner.LIBRARY: 2, Owner.USER: USER}
_MODULE_CALL = torch.nn.Module._call_impl.__code__


class _Standings(dict[str, int]):
    """By a code object's file."""

    def __missing__(self, file: str) -> int:
        self[file] = _STANDINGS[owner_of(file)]
        return self[file]


class _Paths(dict[str, str]):
    """From a code object's file to its absolute path. A cell's is not kept: each execution gives it a new number."""

    def __missing__(self, file: str) -> str:
        cell = cells.name_of(file)
        if cell is not None:
            return cell
        self[file] = os.fsencode(file if file.startswith("<") else os.path.abspath(file)).decode(errors="replace")
        return self[file]


_standings, _paths = _Standings(), _Paths()


def standing(code: CodeType) -> int:
    """A site is the innermost frame of the highest standing on the stack, and never one of 0. The native write log
    walks stacks by this rule too, and asks once for each code object."""
    return _standings[code.co_filename]


def site_at(code: CodeType, line: int) -> Site:
    return _paths[code.co_filename], line


def _best_frame(frame: FrameType | None) -> FrameType | None:
    best, highest = None, 0
    while frame is not None:
        height = _standings[frame.f_code.co_filename]
        if height == USER:
            return frame
        if height > highest:
            best, highest = frame, height
        frame = frame.f_back
    return best


def _site_from(start: FrameType | None) -> Site:
    frame = _best_frame(start)
    return None if frame is None else (_paths[frame.f_code.co_filename], frame.f_lineno)


def here() -> Site:
    """Only for observers, which lie three frames deep. Python makes an object of each frame that is looked at."""
    return _site_from(sys._getframe(3).f_back)


def outermost_forward() -> Site:
    """The user's outermost call of a module. A trainer library's own call does not count, since it would put every
    save on the line with `fit`, unless the whole program is a library's."""
    frame: FrameType | None = sys._getframe(1)
    by_user = by_anyone = None
    is_in_call = False
    while frame is not None:
        height = _standings[frame.f_code.co_filename]
        if is_in_call and height > 0:
            by_anyone, by_user, is_in_call = frame, frame if height == USER else by_user, False
        is_in_call |= frame.f_code is _MODULE_CALL
        frame = frame.f_back
    if by_user is not None:
        return _site_from(by_user)
    best = _best_frame(by_anyone)
    return None if best is None or standing(best.f_code) == USER else _site_from(best)
