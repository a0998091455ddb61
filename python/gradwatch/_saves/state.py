"""Says what changed between the two runs of a checkpointed function, where that was no write to a tensor.

Before the first run, it notes the attributes, items and closed-over variables that the function can reach, nearest
first. For `checkpoint(block, x, cache)` those may be `Block.scale`, `Block.attention.dropout.p` and `Cache.keys[0]`.
Before the second run it looks again. A change is no evidence of a fault: it only explains runs that differed.

It reads only plain dicts, lists and cells, so it runs none of the job's code. It keeps no tensor.
"""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Iterator
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import torch

from .._sites import Site
from . import bytecode

_MOST_SLOTS, _MOST_ITEMS, _MOST_NAMES = 512, 64, 3
_SCALARS = (bool, int, float, str, type(None))
_MEMBERS = ("_buffers", "_modules")
_OF_EVERY_MODULE = frozenset(vars(torch.nn.Module()))
_GONE = object()


def _fingerprint(value: Any) -> Any:
    kind = type(value)
    if kind in _SCALARS:
        return kind, value
    return (id(value), len(value)) if kind in (list, dict) else id(value)


class _Slot(NamedTuple):
    label: str
    holder: Any
    key: Any
    kind: type | None = None  # of the object, if this is an attribute

    def read(self) -> Any:
        try:
            return self.holder.cell_contents if type(self.holder) is CellType else self.holder[self.key]
        except (LookupError, ValueError):
            return _GONE


def _attributes(value: Any) -> dict[str, Any]:
    if not issubclass(type(value), (torch.Tensor, type, ModuleType)):
        with contextlib.suppress(AttributeError):
            return object.__getattribute__(value, "__dict__")  # type: ignore[no-any-return]
    return {}


def _slots_of(label: str, value: Any) -> Iterator[_Slot]:
    kind = type(value)
    if kind is FunctionType:
        yield from (_Slot(name, cell, None) for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()))
    elif kind in (list, dict):
        keys = [key for key in list(value)[:_MOST_ITEMS] if type(key) in _SCALARS] if kind is dict else None
        for key in range(min(len(value), _MOST_ITEMS)) if keys is None else keys:
            yield _Slot(f"{label}[{key!r}]", value, key)
    else:
        own, is_module = _attributes(value), issubclass(kind, torch.nn.Module)
        for holder in (own, *(own.get(name, ()) for name in _MEMBERS if is_module)):
            for name in list(holder) if isinstance(holder, dict) else ():
                if not (is_module and name in _OF_EVERY_MODULE):
                    yield _Slot(f"{label}.{name}", holder, name, kind)


def _roots(value: Any) -> Iterator[Any]:
    if type(value) is functools.partial:
        for part in (value.func, *value.args, *value.keywords.values()):
            yield from _roots(part)
    else:
        yield value.__self__ if type(value) is MethodType else value


class State:
    def __init__(self, function: Any, arguments: list[Any]) -> None:
        self._stack = bytecode.stack()
        self._slots: list[_Slot] = []
        self._objects: list[tuple[str, dict[str, Any], type]] = []  # which may gain attributes
        queue = deque((type(root).__name__, root) for value in (function, *arguments) for root in _roots(value))
        seen: set[int] = set()
        while queue and len(self._slots) < _MOST_SLOTS:
            label, value = queue.popleft()
            if type(value) not in _SCALARS and id(value) not in seen:
                seen.add(id(value))
                slots = list(_slots_of(label, value))
                self._slots += slots
                self._objects.append((label, _attributes(value), type(value)))
                queue += ((slot.label, slot.read()) for slot in slots)
        self._own_changes: list[_Slot] = []
        self._remember()

    def _remember(self) -> None:
        self._fingerprints = [_fingerprint(slot.read()) for slot in self._slots]
        self._sizes = [len(own) for _, own, _ in self._objects]

    def _changed(self) -> list[_Slot]:
        found = [slot for slot, old in zip(self._slots, self._fingerprints) if old != _fingerprint(slot.read())]
        for (label, own, kind), size in zip(self._objects, self._sizes):
            found += (_Slot(f"{label}.{name}", own, name, kind) for name in list(own)[size:])
        return found

    def end_first_run(self) -> None:
        self._own_changes = self._changed()
        self._remember()

    def changes(self) -> Changes:
        """Those since the first run, or else those that it made itself."""
        later = self._changed()
        return Changes(later or self._own_changes, self._stack if later else None)


class Changes(NamedTuple):
    slots: list[_Slot]
    stack: bytecode.Stack | None  # at the first run, if they came after it

    def describe(self) -> tuple[Site, str] | None:
        if not self.slots:
            return None
        names = ", ".join(slot.label for slot in self.slots[:_MOST_NAMES])
        names += " and more" * (len(self.slots) > _MOST_NAMES)
        first, site = self.slots[0], None
        if first.kind is not None:
            site = bytecode.next_use(self.stack or [], bytecode.STORES, [first.key])
            site = site or bytecode.last_store_by_a_method(first.kind, first.key)
        return site, f"The function itself changes {names}." if self.stack is None else f"{names} changed meanwhile."
