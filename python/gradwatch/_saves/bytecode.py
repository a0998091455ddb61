"""Finds lines of the job's code that gradwatch did not see run, by the attribute that they use."""

from __future__ import annotations

import dis
import sys
import traceback
from collections.abc import Collection, Iterator
from types import CodeType, FunctionType

from .. import _sites as sites
from .._sites import Site

Stack = list[tuple[CodeType, int]]  # the user's functions from the inside out, and how far each had come

CALLS, STORES = ("LOAD_ATTR", "LOAD_METHOD"), ("STORE_ATTR",)


def stack() -> Stack:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return [(frame.f_code, frame.f_lasti) for frame in frames if sites.standing(frame.f_code) == sites.USER]


def _uses(code: CodeType, after: int, how: Collection[str], names: Collection[str]) -> Iterator[Site]:
    starts, line = dict(dis.findlinestarts(code)), code.co_firstlineno
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset) or line
        if instruction.offset > after and instruction.opname in how and instruction.argval in names:
            yield sites.site_at(code, line)


def next_use(start: Stack, how: Collection[str], names: Collection[str]) -> Site:
    """The first that those functions come to, if they go straight on and return."""
    return next((site for code, offset in start for site in _uses(code, offset, how, names)), None)


def last_store_by_a_method(kind: type, name: str) -> Site:
    """None unless just one of the user's methods sets the attribute, apart from the constructor."""
    methods = [each for base in kind.__mro__ for each in vars(base).values() if type(each) is FunctionType]
    codes = [each.__code__ for each in methods if each.__name__ != "__init__"]
    stores = [list(_uses(code, -1, STORES, [name])) for code in codes if sites.standing(code) == sites.USER]
    stores = list(filter(None, stores))
    return stores[0][-1] if len(stores) == 1 else None
