"""A step applied gradients that DDP did not average. Whether that is a fault shows only later, and on other ranks.

The job may average its parameters a few steps on, as local SGD does. And a parameter outside DDP may be a shard, or
get the same gradient everywhere. So each rank posts checksums from around the first such step on its board, and the
suspicion is decided after a grace period, or when the job ends.
"""

from __future__ import annotations

import struct
import time
import zlib
from enum import Enum, auto
from typing import NamedTuple

from .._internals import Tensor
from .._reports import Report
from . import checksums
from .boards import CHECKSUMS, Boards
from .causes import ASSIGNED, OUTSIDE, Cause
from .exchanges import Exchanges
from .order import Group
from .replica import Replica
from .whereabouts import read_status

GRACE_STEPS = 16
GRACE_STEPS_WITHOUT_SYNC = 512  # nobody steps under no_sync for long by accident

_DIGESTS = struct.Struct("<QQQ")
_SECONDS_FOR_A_SLOW_RANK = 10


class Digests(NamedTuple):
    before: int  # of the parameters; 0 if unknown
    after: int
    gradients: int


class Outcome(Enum):
    DIFFERENT = auto()
    EQUAL = auto()  # although nothing averaged them
    INNOCENT = auto()
    NEVER_EQUAL = auto()  # parameters outside DDP, which may be meant to differ


class Suspicion:
    def __init__(
        self, replica: Replica, parameters: list[Tensor], cause: Cause, report: Report, exchanges: int
    ) -> None:
        """`exchanges` counts the job's own collectives before the backward."""
        self.replica, self.parameters, self.cause, self.report = replica, parameters, cause, report
        self.steps: list[int] = []
        self.optimizer_id = 0
        self.is_outside = OUTSIDE in cause.facts
        self.has_exchanged = False  # the job made collectives of its own between the backward and the step's end
        self._reductions = replica.reductions
        self._digests = Digests(0, 0, 0)
        self._key = zlib.crc32(repr((cause.facts, [tuple(tensor.shape) for tensor in parameters])).encode())
        self._channel, self._moment = "", 0
        self._others: list[tuple[Boards, int]] = []  # ranks that hold the same replicas
        self._exchanges = exchanges
        self._latest_sums: Tensor | None = None

    def follow_step(self) -> None:
        """After each step of its optimizer, so that what else changes the parameters can be told from that."""
        self._latest_sums = checksums.sums_of(self.parameters)

    def is_due(self, step: int) -> bool:
        is_deliberate = "sync_disabled" in self.cause.facts and self.replica.reductions == self._reductions
        return step - self.steps[0] >= (GRACE_STEPS_WITHOUT_SYNC if is_deliberate else GRACE_STEPS)

    def measure(self, before: Tensor | None) -> bool:
        """After the first step. False if the gradients were all zero, so that it does not matter whose they were."""
        gradients = [tensor.grad for tensor in self.parameters if tensor.grad is not None]
        plain = [gradient for gradient in gradients if checksums.can_sum(gradient)]
        sums = [checksums.nonzero_flags(plain), self._latest_sums, checksums.sums_of(plain)]
        flags, after, own, *earlier = checksums.read(*sums, *([] if before is None else [before]))
        is_summed = len(plain) == len(gradients)
        digests = [
            checksums.digest(earlier[0]) if earlier else 0,
            checksums.digest(after),
            checksums.digest(own) * is_summed,
        ]
        self._digests = Digests(*digests)
        return any(flags) or not is_summed

    def post(self, boards: Boards, group: Group) -> None:
        self._channel, self._moment = str(group.key), group.number()
        self._others = [(boards, rank) for rank in group.neighbours]
        boards.post(CHECKSUMS, self._key, self._moment, 0, 0, _DIGESTS.pack(*self._digests))
        boards.exchange()

    def were_parameters_averaged(self, exchanges: Exchanges) -> bool:
        """Gathering them only to look at them does not count, so copies must also have been written back."""
        if exchanges.count == self._exchanges:
            return False
        coverage = exchanges.cover(self.parameters, self._exchanges)
        self._exchanges = exchanges.count
        if all(covered >= tensor.numel() for covered, tensor in zip(coverage.in_place, self.parameters)):
            return True
        if coverage.elsewhere < sum(tensor.numel() for tensor in self.parameters) or self._latest_sums is None:
            return False
        old, new = checksums.read(self._latest_sums, checksums.sums_of(self.parameters))
        return old != new

    def decide(self, is_ending: bool) -> Outcome:
        """While the job runs, only a fault that is certain may wait for the other ranks, to be worded rightly."""
        theirs = [self._read(*other, may_wait=is_ending or not self.is_outside) for other in self._others]
        known = [digests for digests in theirs if digests is not None]
        own = self._digests
        same = Digests(
            *(bool(known and mine) and all(other[i] == mine for other in known) for i, mine in enumerate(own))
        )
        if self.is_outside:
            if not known or same.after:
                return Outcome.INNOCENT
            return Outcome.DIFFERENT if same.before else Outcome.NEVER_EQUAL
        if same.gradients or (same.after and own.before not in (0, own.after)):
            return Outcome.INNOCENT if self.has_exchanged or ASSIGNED in self.cause.facts else Outcome.EQUAL
        return Outcome.DIFFERENT

    def _read(self, boards: Boards, rank: int, may_wait: bool) -> Digests | None:
        deadline = time.monotonic() + _SECONDS_FOR_A_SLOW_RANK * may_wait
        while True:
            boards.exchange()
            status = read_status(boards, rank)
            has_passed = (status.made or {}).get(self._channel, 0) > self._moment
            is_last_look = has_passed or status.ending or boards.has_died(rank) or time.monotonic() >= deadline
            entry = boards.read(rank, CHECKSUMS, self._key, self._moment)
            if entry is not None or is_last_look:
                return entry and Digests(*_DIGESTS.unpack(entry.payload))
            time.sleep(0.02)
