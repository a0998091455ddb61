"""Remembers the job's own latest collectives, to tell whether it has averaged gradients or parameters by hand."""

from __future__ import annotations

import bisect
import itertools
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from .._internals import Tensor
from .calls import Method
from .memory import addresses_of

_REMEMBERED = 8192  # tensors


class Exchange(NamedTuple):
    """One tensor that a collective filled with the values of several ranks."""

    start: int  # addresses; both 0 for a tensor that has no plain memory
    stop: int
    elements: int
    is_reduced: bool  # and not only gathered


class Coverage(NamedTuple):
    """What some exchanges did to some tensors."""

    in_place: list[int]  # the elements of each tensor
    elsewhere: int
    is_reduced_elsewhere: bool


def _addresses(tensor: Tensor) -> tuple[int, int]:
    addresses = addresses_of(tensor)
    return addresses.start, addresses.stop


class Exchanges:
    def __init__(self) -> None:
        self.is_wanted = False  # only a job with a DDP wrapper needs them
        self.count = 0  # of all so far, which serves as a clock
        self._latest: deque[Exchange] = deque(maxlen=_REMEMBERED)

    def add(self, method: Method, outputs: Sequence[Tensor]) -> None:
        if self.is_wanted and method.combines:
            self._latest.extend(Exchange(*_addresses(tensor), tensor.numel(), method.reduces) for tensor in outputs)
            self.count += len(outputs)

    def since(self, count: int) -> list[Exchange]:
        return list(itertools.islice(reversed(self._latest), self.count - count))

    def cover(self, tensors: Sequence[Tensor], count: int) -> Coverage:
        spans = sorted((*_addresses(tensor), index) for index, tensor in enumerate(tensors))
        starts, stops = [span[0] for span in spans], [span[1] for span in spans]
        in_place, elsewhere, is_reduced = [0] * len(tensors), 0, False
        for exchange in self.since(count):
            hits = spans[bisect.bisect_right(stops, exchange.start) : bisect.bisect_left(starts, exchange.stop)]
            for start, stop, index in hits:
                shared = min(stop, exchange.stop) - max(start, exchange.start)
                in_place[index] += min(shared // tensors[index].element_size(), exchange.elements)
            if not hits:
                elsewhere += exchange.elements
                is_reduced |= exchange.is_reduced
        return Coverage(in_place, elsewhere, is_reduced)
