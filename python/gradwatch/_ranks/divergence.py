"""Words GW007: which call only some ranks made, and where each rank is."""

from __future__ import annotations

import ast
import functools
import linecache
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from .._reports import Report
from .._sites import Site
from . import calls
from .boards import Boards
from .calls import Call
from .order import Group, Order, Place
from .whereabouts import read_status

_MOST_ROWS = 12
_RANK_WORDS = re.compile(
    r"rank|main|master|chief|primary|is_global_zero|process_index|\b(r|gpu|gpu_id|proc|pid|device_id) [=!]= 0",
    re.IGNORECASE,
)
_DATA_WORDS = re.compile(r"loss|(?<![a-z])acc(?!um|el)|best|score|isnan|finite|time\(|random|\.any\(|numel|exists")


class Row(NamedTuple):
    rank: int
    doing: str
    site: Site


class Divergence(NamedTuple):
    heading: str
    rows: list[Row]
    site: Site = None  # of the call that only some ranks make
    facts: tuple[str, ...] = ()
    reason: str = ""

    @property
    def report(self) -> Report:
        detail = f"{table(self.heading, self.rows)}\n{self.reason}".rstrip()
        return {"rule": "GW007", "write": self.site, "facts": self.facts, "detail": detail}


def spell_ranks(ranks: Sequence[int]) -> str:
    """As in "ranks 0, 2-5"."""
    known = set(ranks)
    firsts, lasts = ([rank for rank in sorted(known) if rank + side not in known] for side in (-1, 1))
    runs = [str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts)]
    return f"rank{'s' * (len(known) > 1)} {', '.join(runs)}"


def _source(site: Site) -> str:
    return linecache.getline(*site).strip() if site else ""


def _spell_site(site: Site) -> str:
    return f" at {os.path.basename(site[0])}:{site[1]}  {_source(site)}".rstrip() if site else ""


def table(heading: str, rows: list[Row]) -> str:
    alike: dict[tuple[str, Site], list[int]] = {}
    for row in rows:
        alike.setdefault(row[1:], []).append(row.rank)
    lines = [f"  {spell_ranks(ranks)}: {doing}{_spell_site(site)}" for (doing, site), ranks in alike.items()]
    if len(lines) > _MOST_ROWS:
        lines[_MOST_ROWS:] = [f"  and ranks in {len(lines) - _MOST_ROWS} other places"]
    return "\n".join([heading, *lines])


def row_from_status(boards: Boards, rank: int) -> Row:
    status = read_status(boards, rank)
    if not boards.is_visible(rank):
        return Row(rank, "out of sight", None)
    if boards.has_died(rank):
        return Row(rank, "has died" + ", last seen" * bool(status.site), status.site)
    if status.ending:
        return Row(rank, status.ending, status.site)
    if status.wait:
        return Row(rank, f"waits in {status.wait.call}", status.site)
    return Row(rank, "is busy" + ", last seen" * bool(status.site), status.site)


def rows_from_statuses(boards: Boards) -> list[Row]:
    return [row_from_status(boards, rank) for rank in range(boards.world_size)]


@functools.lru_cache(maxsize=64)
def _conditions(site: Site) -> str:
    """The tests of the `if`s around the line, within its function."""
    try:
        tree = ast.parse("".join(linecache.getlines(site[0])) if site else "")
    except (SyntaxError, ValueError):
        return ""
    tests: list[str] = []
    for node in ast.walk(tree):  # from the outside in
        if not site or not isinstance(node, (ast.If, ast.FunctionDef)):
            continue
        if node.body[0].lineno <= site[1] <= (node.end_lineno or 0):
            tests = [*tests, ast.unparse(node.test)] if isinstance(node, ast.If) else []
    return " ".join(test for test in tests if "__name__" not in test)


def _depends_on_rank(site: Site) -> bool:
    """A guess from the spelling, which only chooses the line to point at."""
    return bool(_RANK_WORDS.search(_conditions(site)))


def _oddness(call: Call, callers: int) -> tuple[bool | int, ...]:
    """The greatest is the call that the other ranks skipped. All ranks would have come to a barrier in the end."""
    return (
        call.kind != calls.LEFT,
        call.purpose == calls.EVALUATION,
        _depends_on_rank(call.site),
        bool(_DATA_WORDS.search(_conditions(call.site))),
        call.kind != "barrier",
        call.purpose == calls.TRAINING,
        -callers,
    )


def in_group(group: Group) -> str:
    return f" in the group of {spell_ranks(group.members)}" if group.name else ""


def of_mismatch(order: Order, place: Place, heading: str = "these calls are paired") -> Divergence:
    made, rows = [], []
    for rank in sorted(place.group.members):
        call = order.call_of(rank, place)
        if call is not None and (rank == order.boards.rank or order.was_made(rank, call)):
            made.append(call)
            rows.append(Row(rank, str(call), call.site))
        else:
            rows.append(row_from_status(order.boards, rank))
    odd = max(made, key=lambda call: _oddness(call, made.count(call)), default=Call(""))
    heading += f"{in_group(place.group)}:"
    unreached = [call.unreached for call in made if call.unreached and odd.kind == calls.GRADIENTS]
    if unreached:
        reason = f"Some ranks' backward did not reach {unreached[0]}, so their reducer sent nothing."
        return Divergence(heading, rows, odd.site, (), f"{reason} find_unused_parameters=True allows for that.")
    return Divergence(heading, rows, odd.site, (f"in_{odd.purpose}",) if odd.purpose else ())


def of_deadlock(boards: Boards) -> Divergence:
    rows = rows_from_statuses(boards)
    waiting = [row for row in rows if row.doing.startswith("waits")]
    odd = max(waiting, key=lambda row: (_depends_on_rank(row.site), "barrier" not in row.doing), default=rows[0])
    return Divergence("the ranks wait for each other in different calls:", rows, odd.site)


def _are_swapped(own: tuple[Call, Call], other: tuple[Call, Call]) -> bool:
    """Two all-reduces in opposite orders. Taking turns, as in `all_reduce(x) if rank == turn else all_reduce(zeros)`,
    looks the same, but there the very same two lines are branches."""
    if any(call.kind != "all_reduce" or call.is_shadow for call in (*own, *other)):
        return False
    first, second = (_source(call.site) for call in own)
    if not first or not second or first == second or (second, first) != tuple(_source(call.site) for call in other):
        return False
    return own[0].site != other[1].site or not _conditions(own[0].site)


def find(order: Order) -> Divergence | None:
    """The first among this rank's recent calls."""
    before: dict[tuple[Place, int], tuple[Call, Call]] = {}
    for place, own, rank, other in order.beside_neighbours():
        if not own.meets(other):
            return of_mismatch(order, place)
        if own.site != other.site:
            before[place, rank] = own, other
            previous = place._replace(number=place.number - 1)
            earlier = before.get((previous, rank))
            if earlier and _are_swapped((earlier[0], own), (earlier[1], other)):
                return of_mismatch(order, previous, "two all-reduces come in opposite orders, so these are summed")
    return None
