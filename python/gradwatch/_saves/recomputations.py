"""Decides whether a checkpoint's recomputation was wrong, and which write to blame.

There are two kinds of evidence. *Marks* are the shapes of what the two runs saved or returned, and in an audit also
their sums and norms. *Stale reads* are the tensors from outside that the first run read, and that were written since.

    marks                     a stale read that changed       none
    equal to the last bit     harmless                        healthy
    differ a little           wrong, if written outside       healthy: some kernels add in a random order
    differ clearly            wrong                           GW009 at the checkpoint
    only shapes, all equal    as in the latest audit; before any, wrong if written outside and read whole

A step, a broadcast or an update of statistics keeps its own rule. Any other write is a GW009.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._reports import Report
from .._shim import Cause
from .._sites import Site
from .stale import Stale, Stories
from .state import Changes

Mark = list[Any]
_PLACE, _SHAPE, _IS_DIFFERENTIABLE, _SUM, _NORM = range(5)

_CAUSES_WITH_A_RULE = (Cause.OPTIMIZER_STEP, Cause.DDP_BUFFER_BROADCAST, Cause.RUNNING_STATS_UPDATE)


def _distance(first: Mark, second: Mark) -> float:
    size = abs(first[_SUM]) + first[_NORM]
    if not math.isfinite(size):  # an overflow, which a gradient scaler expects
        return 0
    distance = max(abs(first[_SUM] - second[_SUM]), abs(first[_NORM] - second[_NORM]))
    return float(distance / size) if size else float(distance != 0)


@dataclass
class Recomputation:
    site: Site  # of the checkpoint
    first: list[Mark]
    second: list[Mark]
    is_complete: bool  # the second run was not cut short
    reads: list[Stale]
    tolerance: float
    suspect: tuple[Site, str] | None  # a change that is no write, and a sentence about it
    changes: Changes | None  # all such, in an audit

    def unknowns(self) -> Iterator[tuple[Any, Any]]:
        for read in self.reads:
            yield from read.unknowns()
        for mark in (*self.first, *self.second):
            yield mark, _SUM
            yield mark, _NORM

    def first_misfit(self) -> int | None:
        """The first mark that the two runs do not both have, in the same shape."""
        for index, (first, second) in enumerate(zip(self.first, self.second)):
            if first[_SHAPE] != second[_SHAPE]:
                return index
        is_uneven = len(self.second) > len(self.first) or (self.is_complete and len(self.second) < len(self.first))
        return min(len(self.first), len(self.second)) if is_uneven else None

    def distances(self) -> list[float] | None:
        """A lookup may save its whole table and never use it. That save is measured, so its mark is no evidence."""
        pairs = list(zip(self.first, self.second))
        stale = [(read.facts["place"], read.facts["shape"]) for read in self.reads if read.facts["is_read_in_part"]]
        if not pairs or any(mark[_SUM] is None for pair in pairs for mark in pair if mark[_IS_DIFFERENTIABLE]):
            return None
        known = [None not in (first[_SUM], second[_SUM]) for first, second in pairs]
        if not any(known):
            return None
        return [
            _distance(first, second) if is_known and (first[_PLACE], first[_SHAPE]) not in stale else 0
            for (first, second), is_known in zip(pairs, known)
        ]

    def first_difference(self) -> int | None:
        """What has no gradient may be scratch memory, or statistics that are meant to move."""
        misfit = self.first_misfit()
        for index, distance in enumerate((self.distances() or [])[:misfit]):
            if self.first[index][_IS_DIFFERENTIABLE] and not distance <= self.tolerance:
                return index
        return misfit

    def is_read(self, read: Stale) -> bool | None:
        """Whether the change of that tensor matters. None leaves it to what an earlier audit found."""
        is_inside = all(hit["is_inside"] for hit in read.facts["hits"])
        distances = self.distances()
        if self.first_difference() is not None:
            return True
        if distances is None or read.facts["is_protected"]:
            return None
        return any(distances) and not is_inside


def _describe_read(recomputation: Recomputation, read: Stale, stories: Stories) -> Report | None:
    read.use.is_read = recomputation.is_read(read)
    save = stories.describe(read)
    if save is None or not any(write["changed"] for write in save["writes"]):
        return None
    if save["read"] is None:
        is_inside = all(hit["is_inside"] for hit in read.facts["hits"])
        was_lent = read.facts["is_protected"] and save["tensor"] is not None
        save["read"] = not read.facts["is_read_in_part"] and (was_lent or not is_inside)
    return save if save["read"] else None


def _conflict_of_write(save: Report, error: float | None) -> Report:
    write = next(write for write in save["writes"] if write["changed"])
    detail = f"The checkpoint reads {save['tensor'] or 'a tensor from outside'}, which was overwritten meanwhile."
    if "protected" in save["facts"]:
        detail += " This job was protected: the recomputation used a copy."
    own = {"rule": "GW009", "is_wrong": True, "detail": detail, "gradient_error": error or None}
    return {**save, **own, "cause": write["cause"], "write": write["site"], "write_seq": write["seq"]}


def _conflict_of_difference(recomputation: Recomputation, index: int, stories: Stories) -> Report:
    first, second = recomputation.first[index:], recomputation.second[index:]
    where = stories.places[(first or second)[0][_PLACE]]
    if not (first and second):
        detail = f"The forward saved {len(recomputation.first)} tensors, and the recomputation a different number."
    elif first[0][_SHAPE] != second[0][_SHAPE]:
        detail = f"A tensor of shape {first[0][_SHAPE]} had the shape {second[0][_SHAPE]} when it was recomputed."
    else:
        detail = "The recomputed values are not those of the forward."
    suspect = recomputation.suspect or (recomputation.changes and recomputation.changes.describe())
    site, sentence = suspect or (None, "Look for state that the function changes, or for randomness.")
    return {
        "rule": "GW009",
        "is_wrong": True,
        "facts": ["in_checkpoint"],
        "detail": f"{detail} {sentence}",
        "saved": where.site or recomputation.site,
        "forward": where.forward,
        "write": site or recomputation.site,
    }


def reports_of(
    recomputations: list[Recomputation], saves: list[Report], stories: Stories
) -> tuple[list[Report], list[Report]]:
    """Adds to a backward's stale `saves`, and returns them with the conflicts under GW009."""
    conflicts: dict[Any, Report] = {}
    inputs = {save.get("tensor_id") for save in saves if "in_checkpoint" not in save.get("facts", ())}
    for recomputation in recomputations:
        reads = list(filter(None, (_describe_read(recomputation, read, stories) for read in recomputation.reads)))
        for read in reads:
            if read["tensor_id"] in inputs:  # it was saved as well, and that says all
                continue
            if any(write["cause"] in _CAUSES_WITH_A_RULE for write in read["writes"] if write["changed"]):
                saves = [*saves, read]
                continue
            errors = [save["gradient_error"] or 0 for save in saves if save.get("tensor_id") == read["tensor_id"]]
            saves = [save for save in saves if save.get("tensor_id") != read["tensor_id"]]
            conflicts.setdefault(read["tensor_id"], _conflict_of_write(read, max(errors, default=None)))
        index = None if reads else recomputation.first_difference()
        if index is not None:
            conflicts.setdefault(recomputation.site, _conflict_of_difference(recomputation, index, stories))
    return saves, list(conflicts.values())
