"""Finds what the user's code calls an object: `critic`, `agent.target` or `nets['left']`.

The search goes through the user's frames from the outside in, since a helper calls every model `model`. Within a frame
the shortest path wins. It runs none of the job's code: it reads only dicts, lists and tuples.
"""

from __future__ import annotations

import inspect
import itertools
import sys
from collections.abc import Iterable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

from . import _sites as sites

_DEEPEST = 2  # as in `run.agent.critic`
_WIDEST = 200  # of the attributes or items of one object
_MOST = 20_000  # objects at one depth

Named = tuple[str, Any]


def _variables(frame: FrameType) -> dict[str, Any]:
    """Before Python 3.13, `f_locals` fills a dict that lives as long as a function's frame. Left so, it would keep the
    job's tensors alive. A function that calls `locals()` has that same dict, which is then not ours to touch."""
    if not frame.f_code.co_flags & inspect.CO_OPTIMIZED or sys.version_info >= (3, 13):
        return dict(frame.f_locals)
    if not {"locals", "vars", "eval", "exec"}.isdisjoint(frame.f_code.co_names) or frame.f_trace is not None:
        return {}
    snapshot = frame.f_locals
    variables = dict(snapshot)
    snapshot.clear()
    return variables


def _attributes(value: Any) -> dict[str, Any]:
    try:
        attributes = object.__getattribute__(value, "__dict__")
    except Exception:
        return {}
    return attributes if type(attributes) is dict else {}


def _parts(path: str, value: Any) -> Iterator[Named]:
    kind = type(value)
    if issubclass(kind, dict):
        items = list(itertools.islice(dict.items(value), _WIDEST))
        yield from ((f"{path}[{key!r}]", item) for key, item in items if type(key) in (str, int))
    elif kind in (list, tuple):
        yield from ((f"{path}[{index}]", item) for index, item in enumerate(value[:_WIDEST]))
    elif not issubclass(kind, (type, ModuleType, FunctionType)):
        attributes = _attributes(value)
        named = [*attributes.items(), *attributes.get("_modules", {}).items()][:_WIDEST]
        yield from ((f"{path}.{name}", item) for name, item in named if name != "_modules")


def _search(variables: dict[str, Any], wanted: set[int]) -> str | None:
    # IPython keeps its results in `_`, `_7` and `Out`.
    level = [(name, value) for name, value in variables.items() if str(name)[:1] != "_" and name != "Out"]
    for depth in range(_DEEPEST + 1):
        if depth:
            level = list(itertools.islice((part for named in level for part in _parts(*named)), _MOST))
        for path, value in level:
            if id(value) in wanted:
                return path.removeprefix("self.")
    return None


def name_of(aliases: Iterable[object]) -> str | None:
    """The first name for any of the objects, such as a model and its wrappers."""
    wanted = set(map(id, aliases))
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if sites.standing(frame.f_code) == sites.USER:
            frames.append(frame)
        frame = frame.f_back
    scopes = itertools.chain(map(_variables, reversed(frames)), (dict(frame.f_globals) for frame in frames[:1]))
    return next(filter(None, (_search(variables, wanted) for variables in scopes)), None)
