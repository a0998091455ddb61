"""What a rank says of itself while it makes no collective, and which ranks are then sure to wait for ever.

A channel counts calls that two ranks must both make: a group's collectives, or the messages from one rank to another.
A rank that waits for call n of a channel, of which a partner has made only n, depends on that partner. Two ranks that
depend on each other are in a deadlock. That holds however old their two statuses are, so no clock comes into it.
"""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import NamedTuple

from .. import _sites as sites
from .._sites import Site
from .boards import STATUS, Boards
from .calls import shortened

MOST_CHANNELS = 64  # that a status has room for
_MOST_PARTNERS = 16  # whose statuses one rank reads, which on other hosts costs a file each


class Wait(NamedTuple):
    call: str
    channel: str | None = None  # None if it is not known whom the call needs
    number: int = 0
    partner: int | None = None  # None for all the ranks that have this channel


class Status(NamedTuple):
    site: Site = None
    wait: Wait | None = None
    made: dict[str, int] | None = None  # the calls of each channel; None if some were not counted
    ending: str | None = None  # "has failed"

    def holds_up(self, wait: Wait | None, rank: int) -> bool:
        """`rank` is the one whose status this is."""
        if wait is None or wait.channel is None or self.made is None:
            return False
        is_needed = wait.channel in self.made if wait.partner is None else wait.partner == rank
        return is_needed and self.made.get(wait.channel, 0) <= wait.number


def post_status(boards: Boards, status: Status, step: int) -> None:
    payload = json.dumps(status._replace(site=shortened(status.site)), ensure_ascii=False).encode()
    boards.post(STATUS, 0, 0, 0, step, payload)


def read_status(boards: Boards, rank: int) -> Status:
    entry = boards.read(rank, STATUS)
    if entry is None:
        return Status()
    site, wait, made, ending = json.loads(entry.payload)
    return Status(site and (site[0], site[1]), wait and Wait(*wait), made, ending)


def is_deadlocked(boards: Boards, own: Status) -> bool:
    if own.wait is None or own.wait.channel is None:
        return False
    nearest = sorted(range(boards.world_size), key=lambda rank: abs(rank - boards.rank))[1 : _MOST_PARTNERS + 1]
    for rank in nearest if own.wait.partner is None else [own.wait.partner]:
        other = read_status(boards, rank)
        if rank != boards.rank and other.holds_up(own.wait, rank) and own.holds_up(other.wait, boards.rank):
            return True
    return False


def frames_of(thread: threading.Thread) -> Iterator[FrameType]:
    frame = sys._current_frames().get(thread.ident or 0)
    while frame is not None:
        yield frame
        frame = frame.f_back


def site_among(frames: Iterable[FrameType]) -> Site:
    """The frames are from the inside out."""
    frame = max(frames, key=lambda frame: sites.standing(frame.f_code), default=None)
    return sites.site_at(frame.f_code, frame.f_lineno) if frame and sites.standing(frame.f_code) else None
