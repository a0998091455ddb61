"""Finds ranks whose collectives do not match, by posting each call on the rank's board before it is made.

A process group numbers its collectives, also those that C++ code makes, and pairs those of equal number:

    number    14                   15                  16
    rank 0    buffer broadcast     gradients           buffer broadcast     <- a mismatch
    rank 1    buffer broadcast     gradients           barrier
    rank 2    buffer broadcast     gradients                                <- only slow

A rank posts its call and then looks at the same number on the boards of the ranks before and after it. Of two
neighbours the later always sees the earlier's post, so a mismatch anywhere is found before the second call is made, at
a cost that does not grow with the job. A call that was not seen leaves a gap, which matches anything. Lines are not
compared, since correct programs branch on the rank.

DDP's reducer makes its calls in C++, at moments that Python cannot know. Around such code a `hidden` call is tentative.
It becomes definite for each number that the group has moved past when the code ends, or when the watch thread looks.
"""

from __future__ import annotations

import contextlib
import threading
import weakref
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

import torch

from .._sites import Site
from . import calls
from .boards import CALLS, Boards
from .calls import Call

_MOST_UNSEEN = 32


class Group:
    """A process group of two or more ranks. It is not kept alive."""

    def __init__(self, process_group: Any, key: int, name: str, members: list[int], rank: int) -> None:
        self.key, self.name, self.members = key, name, members
        place = members.index(rank)
        self.neighbours = sorted({members[place - 1], members[(place + 1) % len(members)]})
        self.looks_left = 16  # a neighbour whose board is missing after so many calls is on another host
        self.hidden: Call | None = None
        self.hidden_from = 0  # its first number
        self.paused_at: int | None = None  # during a call that takes numbers on some ranks only
        self.skipped = 0  # the numbers that such calls took
        self._process_group = weakref.ref(process_group)
        self._count = process_group._get_sequence_number_for_group()
        self.posted: int = self._count - 1  # the highest number that has a definite call, or never will

    @property
    def has_made_hidden_call(self) -> bool:
        return self.posted >= self.hidden_from

    def number(self) -> int:
        """Of the next collective."""
        if self.paused_at is not None:
            return self.paused_at
        process_group = self._process_group()
        if process_group is not None:
            self._count = process_group._get_sequence_number_for_group()
        return int(self._count - self.skipped)


class Place(NamedTuple):
    group: Group
    number: int


class Order:
    """One thread of the job or the watch thread may call at a time, holding `lock`."""

    def __init__(self, boards: Boards, note: Callable[[str], None]) -> None:
        self.boards, self._note = boards, note
        self.lock = threading.RLock()
        self.recent: deque[tuple[Group, int]] = deque(maxlen=CALLS.slots // 2)  # this rank's definite posts
        self.posts = 0
        self.has_lost_a_rank = False
        self._groups: weakref.WeakKeyDictionary[Any, Group | None] = weakref.WeakKeyDictionary()
        self._incarnations: Counter[str] = Counter()
        self._earlier_calls: dict[str, int] = {}

    def adopt_groups(self) -> None:
        """For groups older than the session. Messages may have shifted their numbers unseen, so ranks compare their
        calls only if they start from the same number."""
        for process_group, name in torch.distributed.distributed_c10d._pg_names.items():
            with contextlib.suppress(RuntimeError):
                self._earlier_calls[name] = process_group._get_sequence_number_for_group()

    def group(self, process_group: Any) -> Group | None:
        """None for a group that cannot be followed, or need not be."""
        try:
            return self._groups[process_group]
        except KeyError:
            c10d = torch.distributed.distributed_c10d
            name, ranks = c10d._pg_names.get(process_group), c10d._pg_group_ranks.get(process_group)
            if name is None or ranks is None:  # it is still being made, or was made by hand
                return None
            group = self._groups[process_group] = self._follow(process_group, name, ranks)
            return group

    def groups(self) -> list[Group]:
        groups = map(self.group, list(torch.distributed.distributed_c10d._pg_names))
        return [group for group in groups if group is not None]

    def _follow(self, process_group: Any, name: str, ranks: dict[int, int]) -> Group | None:
        if len(ranks) < 2 or self.boards.rank not in ranks:
            return None
        members = sorted(ranks, key=ranks.__getitem__)
        identity = f"{name} {members} {self._earlier_calls.get(name)}"
        self._incarnations[identity] += 1
        key = zlib.crc32(f"{identity} {self._incarnations[identity]}".encode())
        is_default = process_group is torch.distributed.group.WORLD
        try:
            return Group(process_group, key, "" if is_default else name, members, self.boards.rank)
        except RuntimeError:  # its back end does not number its calls
            self._note(
                "the collectives of some process groups are not compared, since their back end does not count them"
            )
            return None

    def post(self, group: Group, call: Call, step: int) -> Place | None:
        """For a call that is about to be made. Returns the first mismatch that it reveals."""
        number = group.number()
        earlier = self.catch_up(group, step, number) if group.hidden else None
        if number <= group.posted:  # the last call took no number, as when several are coalesced
            return earlier
        latest = self._post(group, number, call, step)
        return earlier or latest

    def hide(self, group: Group, call: Call, step: int) -> Place | None:
        """Returns the place if a neighbour's call there would not meet this one."""
        number = group.number()
        group.hidden, group.hidden_from, group.posted = call, number, max(group.posted, number - 1)
        return self._post(group, number, calls.tentative(call), step) if number > group.posted else None

    def unhide(self, group: Group, step: int) -> Place | None:
        number = group.number()
        mismatch = self.catch_up(group, step, number)
        group.hidden = None
        if number > group.posted and number == group.hidden_from:  # takes back the tentative call
            self.boards.post(CALLS, group.key, number, 0, step, b"")
        return mismatch

    def catch_up(self, group: Group, step: int, number: int) -> Place | None:
        """Posts the hidden calls that were made before `number`."""
        first = None
        while group.hidden is not None and group.posted + 1 < number:
            mismatch = self._post(group, group.posted + 1, group.hidden, step)
            first = first or mismatch
        return first

    def post_unseen(self, site: Site, step: int) -> None:
        """For a rank that stands still: the calls since each group's last post, which did not pass through Python."""
        for group in self.groups():
            stop = group.number()
            for number in range(max(group.posted + 1, stop - _MOST_UNSEEN), stop) if group.hidden is None else ():
                self._post(group, number, Call(calls.UNSEEN, site=site), step)

    def _post(self, group: Group, number: int, call: Call, step: int) -> Place | None:
        boards, key = self.boards, group.key
        tag, payload = calls.encode(call)
        boards.post(CALLS, key, number, tag, step, payload)
        if not call.is_tentative:
            group.posted = number
            group.looks_left -= 1
            self.posts += call.kind != calls.UNSEEN
            self.recent.append((group, number))
        for rank in group.neighbours:
            is_near = rank in boards.near or (group.looks_left > 0 and boards.find(rank))
            if is_near and boards.has_another_tag(rank, key, number, tag):
                other = self.call_of(rank, Place(group, number))
                if other is not None and not other.is_tentative and not call.meets(other):
                    return Place(group, number)
        return None

    def call_of(self, rank: int, place: Place) -> Call | None:
        entry = self.boards.read(rank, CALLS, place.group.key, place.number)
        return entry and calls.decode(entry.payload)

    def was_made(self, rank: int, call: Call) -> bool:
        """The tentative call of a rank that died counts: gloo aborts a rank that gets a message of the wrong size."""
        return not call.is_tentative or self.has_lost_a_rank or self.boards.has_died(rank)

    def is_ahead(self) -> bool:
        """Whether a neighbour in sight has yet to make this rank's latest call."""
        if not self.recent:
            return False
        place = Place(*self.recent[-1])
        own = self.call_of(self.boards.rank, place)
        if own is None or own.kind == calls.UNSEEN:  # the others post those only if they stand still too
            return False
        others = [self.call_of(rank, place) for rank in place.group.neighbours if self.boards.is_visible(rank)]
        return any(call is None or call.is_tentative for call in others)

    def beside_neighbours(self) -> Iterator[tuple[Place, Call, int, Call]]:
        """This rank's recent calls, oldest first, each with a neighbour and its call of the same number."""
        for place in [Place(*post) for post in self.recent]:
            own = self.call_of(self.boards.rank, place)
            for rank in place.group.neighbours:
                other = self.call_of(rank, place)
                if own and other and self.was_made(rank, other):
                    yield place, own, rank, other
