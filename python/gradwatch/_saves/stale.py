"""Turns the facts of stale saves into reports for the judge.

Whether a write changed the value is known, from best to worst, by a comparison, by the latest comparison for the same
lines, or by the kind of write. A device is compared only in an audit, and answers at the end of that step.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Callable, NamedTuple

import torch

from .._internals import Tensor
from .._reports import Report
from .._session import Session
from .._shim import Cause
from .log import Facts, Hit
from .naming import Naming
from .places import Places

_MISMATCH = re.compile(
    r"modified by an inplace operation: \[\S+ \[([\d, ]*)\]\].*? is at version (\d+); expected version (\d+)"
)
_MOST_LESSONS = 1 << 14

_RECOMPUTED = "The tensor is used inside a checkpoint, so backward recomputes that forward with the new value."
_INSIDE = "The write is inside a checkpoint, where PyTorch checks no versions. The recomputation repeats it."
_RAW = "No PyTorch op made this write: look for NumPy, a kernel of your own, or a C++ extension."
_UNFOLLOWED = "It was saved where gradwatch does not look: before it started, under a dispatch mode, or in torch.func."
_RAW_AT = "No PyTorch op made this write. The line is where the tensor's memory was last handed out."


class Mismatch(NamedTuple):
    """The figures in PyTorch's error."""

    shape: tuple[int, ...]
    actual: int
    expected: int


def parse_mismatch(error: BaseException) -> Mismatch | None:
    match = _MISMATCH.search(str(error))
    if match is None:
        return None
    return Mismatch(tuple(map(int, re.findall(r"\d+", match[1]))), int(match[2]), int(match[3]))


@dataclass
class Use:
    """What a node does with one of its saves."""

    op: str | None = None
    is_read: bool | None = True
    facts: list[str] = field(default_factory=list)
    error: Tensor | float | None = None
    is_hooked: bool = False


@dataclass
class Stale:
    facts: Facts
    use: Use
    is_recomputed: bool = False

    @property
    def figures(self) -> Mismatch:
        return Mismatch(tuple(self.facts["shape"]), self.facts["actual"], self.facts["expected"])

    @property
    def lines(self) -> tuple[Any, ...]:
        """What tells it from the stale saves of other code."""
        writes = ((hit["cause"], hit["place"]) for hit in self.facts["hits"])
        return self.facts["place"], self.use.op, self.is_recomputed, *writes

    @property
    def will_raise(self) -> bool:
        return self.facts["actual"] != self.facts["expected"] and not self.facts["is_protected"]

    def unknowns(self) -> Iterator[tuple[Any, str]]:
        """The places that may hold a tensor instead of an answer, as a mapping and its key."""
        yield self.facts, "changed"
        yield vars(self.use), "error"
        for hit in self.facts["hits"]:
            yield hit, "had_changed"


class _Lesson(NamedTuple):
    changed: list[bool | None]  # by each hit
    is_read: bool | None


def resolve(session: Session, unknowns: list[tuple[Any, Any]], may_wait: bool, then: Callable[[], None]) -> None:
    """Replaces each tensor in `unknowns` by its number, or by None where the device may not be waited for."""
    waiting = []
    for holder, key in unknowns:
        value = holder[key]
        if isinstance(value, torch.Tensor):
            holder[key] = value.item() if value.device.type == "cpu" else None
            if value.device.type != "cpu" and may_wait:
                waiting.append((holder, key, value))

    def fill_in(numbers: list[float]) -> None:
        for (holder, key, _), number in zip(waiting, numbers):
            holder[key] = number
        then()

    if waiting:
        device = waiting[0][2].device
        session.audits.read_later(torch.stack([value.to(device, torch.float32) for *_, value in waiting]), fill_in)
    else:
        then()


class Stories:
    def __init__(self, session: Session, places: Places, naming: Naming) -> None:
        self.places = places
        self.sees_every_op = True
        self._session, self._trace, self._naming = session, session.trace, naming
        self._lessons: dict[Any, _Lesson] = {}

    def find_names(self, found: list[Stale]) -> bool:
        """Looks for models that were not named yet, if a stale save has no name. Returns whether it looked."""
        ids = [each.facts["tensor_id"] for each in found if each.facts["hits"] or each.facts["changed"] is True]
        return not all(map(self._naming.is_known, ids)) and self._naming.search()

    def describe_all(self, found: list[Stale]) -> list[Report]:
        """Backward stops at its first error. An activation that it never reached is taken to be as harmless as one
        that was measured, and that the same lines saved and overwrote."""
        activations = [stale for stale in found if not self._naming.is_known(stale.facts["tensor_id"])]
        errors: dict[Any, list[Any]] = {}
        for stale in activations:
            if stale.use.error is not None and stale.facts["changed"]:
                errors.setdefault(stale.lines, []).append(stale.use.error)
        for stale in activations:
            if stale.use.error is None and not any(errors.get(stale.lines, [True])):
                stale.use.is_read = False
        return list(filter(None, map(self.describe, found)))

    def describe(self, stale: Stale) -> Report | None:
        """A SAVE of shim/observation.h, or None if the save was not stale after all."""
        facts, use = stale.facts, stale.use
        hits = self._hits_of(facts)
        if not hits:
            return None
        lesson = self._lesson_of(stale, hits)
        is_harmless = lesson.is_read is False or (facts["changed"] is not None and not facts["changed"])
        error = 0.0 if is_harmless and use.error is None else use.error
        name, where = self._naming.name_of(facts["tensor_id"]), self.places[facts["place"]]
        return {
            "tensor_id": facts["tensor_id"],
            "model": name and name.model,
            "tensor": name and name.qualified,
            **stale.figures._asdict(),
            "saved_by": use.op,
            "read": lesson.is_read,
            "recomputed": facts["is_in_checkpoint"],
            "gradient_error": error if error is not None and math.isfinite(error) else None,
            "facts": [*self._facts_of(stale), *use.facts],
            "detail": _INSIDE
            if any(hit["is_inside"] for hit in hits)
            else _RECOMPUTED
            if stale.is_recomputed
            else None,
            "saved": where.site,
            "forward": where.forward,
            "seq": facts["seq"],
            "writes": [self._describe_hit(hit, changed) for hit, changed in zip(hits, lesson.changed)],
        }

    def _hits_of(self, facts: Facts) -> list[Hit]:
        """A value that changed although no write touched it was written behind PyTorch's back."""
        if not facts["changed"] or any(hit["overlaps"] for hit in facts["hits"]):
            return facts["hits"]
        facts["is_protected"] = False
        cause = self._trace.cause_number(Cause.UNTRACKED_WRITE)
        flags: Any = {"bumped": False, "overlaps": True, "is_inside": False, "changes": None, "had_changed": None}
        raw: Hit = {**flags, "cause": cause, "place": facts["exposed_at"], "seq": -1}  # type: ignore[typeddict-item]
        return [*facts["hits"], raw]

    def _lesson_of(self, stale: Stale, hits: list[Hit]) -> _Lesson:
        facts, use = stale.facts, stale.use
        tensor = facts["tensor_id"] if self._naming.is_known(facts["tensor_id"]) else tuple(facts["shape"])
        key = tensor, len(hits), stale.lines
        earlier = self._lessons.get(key)
        changed = [_has_changed(hit, facts["changed"]) for hit in hits]
        is_read = False if facts["is_unread"] else use.is_read
        if earlier is not None and facts["changed"] is None:
            changed = earlier.changed
        elif earlier is None and None in changed and is_read is not False and self.sees_every_op:
            self._session.audits.request(also_next_step=True)
        if use.error is not None and any(changed):
            is_read = use.error != 0
        elif earlier is not None and earlier.is_read is not None and (is_read is None or facts["changed"] is None):
            is_read = earlier.is_read
        if len(self._lessons) >= _MOST_LESSONS:
            self._lessons.clear()
        self._lessons[key] = _Lesson(changed, is_read)
        return self._lessons[key]

    def _describe_hit(self, hit: Hit, changed: bool | None) -> Report:
        write = {"bumped": hit["bumped"], "changed": changed, "site": self.places[hit["place"]].site}
        if hit["cause"] == 0 or hit["seq"] < 0:
            write.update(self.describe_unseen_writer(_RAW_AT if hit["place"] else _RAW))
        return {**write, "cause": self._trace.cause_name(hit["cause"]), "seq": max(hit["seq"], 0)}

    def describe_unseen_writer(self, detail: str) -> Report:
        return {"detail": detail} if self.sees_every_op else {"facts": ["writer_not_recorded"]}

    def describe_unfollowed(self, error: Mismatch) -> Report:
        """A SAVE for an error about a tensor that the log did not see being saved."""
        write = {"bumped": True, **self.describe_unseen_writer(_UNFOLLOWED)}
        return {**error._asdict(), "read": True, "writes": [write]}

    def _facts_of(self, stale: Stale) -> Iterator[str]:
        facts, name = stale.facts, self._naming.name_of(stale.facts["tensor_id"])
        if name is not None:
            yield "parameter" if name.is_parameter else "buffer"
            root = name.root()
            if root is not None and not any(parameter.requires_grad for parameter in root.parameters()):
                yield "frozen_model"
        elif facts["is_trainable"]:
            yield "parameter"
        if facts["is_in_checkpoint"]:
            yield "in_checkpoint"
        if facts["is_protected"]:
            yield "protected"
        elif self._trace.options.protect:
            yield "unprotected"


def _has_changed(hit: Hit, value_changed: Any) -> bool | None:
    if not hit["overlaps"] or hit["changes"] is False or (hit["had_changed"] is not None and not hit["had_changed"]):
        return False
    return hit["changes"] if value_changed is None else bool(value_changed)
