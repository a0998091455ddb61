"""What a collective looks like on a board, and which two of them can meet."""

from __future__ import annotations

import functools
import json
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._internals import Tensor, tensors_in
from .._sites import Site

# The kinds of call that the job does not make itself.
GRADIENTS = "DDP's gradient all-reduce"
BUFFERS = "DDP's buffer broadcast"
STATE = "DDP's broadcast of the model"
BUCKETS = "DDP's broadcast of its bucket order"
CONSTRUCTOR = "DDP's constructor"
LEFT = "left the job"
UNSEEN = "a collective of DTensor or of compiled code"

TRAINING, EVALUATION = "training", "evaluation"

_LONGEST_PATH, _LONGEST_NAMES = 256, 160  # bytes, so that a call fits its slot


class Call(NamedTuple):
    """None stands for what is not known, or may differ between ranks."""

    kind: str
    size: int | None = None
    unit: str | None = None
    root: int | None = None
    operation: str | None = None
    purpose: str | None = None  # of the DDP forward or backward that makes it
    # The fields from here on need not agree.
    site: Site = None
    is_in_backward: bool = False
    is_shadow: bool = False  # `join` makes it for a rank that has run out of data
    is_tentative: bool = False  # the rank is in C++ code that may make this call next
    unreached: str | None = None  # the parameters for which this rank's reducer is still waiting

    @property
    def terms(self) -> tuple[Any, ...]:
        return self[:6]

    def meets(self, other: Call) -> bool:
        if UNSEEN in (self.kind, other.kind):  # of a kind that is not known, but such code has no barriers
            return {self.kind, other.kind}.isdisjoint(("barrier", LEFT))
        if GRADIENTS in (self.kind, other.kind) and self.kind != other.kind:
            # Comm hooks and `join` do the reducer's work from Python.
            python = other if self.kind == GRADIENTS else self
            return python.is_in_backward or python.is_shadow
        if {self.kind, other.kind} == {BUFFERS, STATE} and (self.is_shadow or other.is_shadow):
            return True
        return all(None in pair or pair[0] == pair[1] for pair in zip(self.terms, other.terms))

    def __str__(self) -> str:
        size = f" of {self.size} {self.unit}" if self.size is not None else ""
        root = f" with root {self.root}" if self.root is not None and self.kind not in (BUFFERS, STATE) else ""
        operation = f" ({self.operation})" if self.operation not in (None, "SUM") else ""
        forward = {TRAINING: " in a training forward", EVALUATION: " in a forward without grad"}
        return f"{self.kind}{size}{root}{operation}{forward.get(self.purpose or '', '') * (self.kind == BUFFERS)}"


def shortened(site: Site) -> Site:
    return site and (site[0].encode()[-_LONGEST_PATH:].decode(errors="ignore"), site[1])


@functools.lru_cache(maxsize=1024)
def encode(call: Call) -> tuple[int, bytes]:
    """The tag and the payload. Calls with one tag meet."""
    unreached = call.unreached and call.unreached.encode()[:_LONGEST_NAMES].decode(errors="ignore")
    payload = json.dumps(call._replace(site=shortened(call.site), unreached=unreached), ensure_ascii=False).encode()
    return zlib.crc32(repr(call.terms).encode()), payload


@functools.lru_cache(maxsize=64)
def tentative(call: Call) -> Call:
    return call._replace(is_tentative=True)


@functools.lru_cache(maxsize=1024)
def decode(payload: bytes) -> Call:
    call = Call(*json.loads(payload))
    return call._replace(site=call.site and (call.site[0], call.site[1]))


class Method(NamedTuple):
    """A collective among ProcessGroup's methods. Each writes its first argument."""

    kind: str
    sized_by: int | None  # the argument that is equally large on every rank
    has_root: bool = False
    reduces: bool = False

    @property
    def combines(self) -> bool:
        """As rules/judge/averaging.h means it."""
        return self.reduces or self.kind in ("all_gather", "all_to_all")

    def call(self, arguments: Sequence[Any], site: Site, is_in_backward: bool, is_shadow: bool) -> Call:
        """Values that are only moved may be viewed as any type."""
        size = unit = root = operation = None
        tensors: list[Tensor] = (
            [] if self.sized_by is None else tensors_in(arguments[self.sized_by : self.sized_by + 1])
        )
        if tensors and self.reduces:
            size, unit = sum(tensor.numel() for tensor in tensors), f"{str(tensors[0].dtype)[len('torch.') :]} values"
        elif tensors:
            size, unit = sum(tensor.numel() * tensor.element_size() for tensor in tensors), "bytes"
        if self.has_root and arguments:
            root = getattr(arguments[-1], "rootRank", None)
        if self.reduces and arguments:
            operation = _name_of(getattr(arguments[-1], "reduceOp", None))
        return Call(self.kind, size, unit, root, operation, None, site, is_in_backward, is_shadow)


def _name_of(operation: Any) -> str | None:
    """PyTorch 1.13 only lets an operation be compared."""
    if hasattr(operation, "op"):
        return str(operation.op.name)
    kind = type(operation)
    names = ("SUM", "AVG", "MAX", "MIN", "PRODUCT")
    return next((name for name in names if hasattr(kind, name) and operation == getattr(kind, name)), None)


def _spelled(names: str, method: Method) -> dict[str, Method]:
    return dict.fromkeys(names.split(), method)


METHODS = {
    **_spelled("allreduce allreduce_coalesced", Method("all_reduce", 0, reduces=True)),
    **_spelled(
        "allgather allgather_coalesced _allgather_base all_gather_single all_gather_single_coalesced "
        "allgather_into_tensor_coalesced",
        Method("all_gather", 0),
    ),
    **_spelled(
        "reduce_scatter _reduce_scatter_base reduce_scatter_single reduce_scatter_single_coalesced "
        "reduce_scatter_tensor_coalesced",
        Method("reduce_scatter", 1, reduces=True),
    ),
    **_spelled("alltoall alltoall_base all_to_all_single", Method("all_to_all", None)),
    "broadcast": Method("broadcast", 0, has_root=True),
    "reduce": Method("reduce", 0, has_root=True, reduces=True),
    "gather": Method("gather", 1, has_root=True),
    "scatter": Method("scatter", 0, has_root=True),
    "barrier": Method("barrier", None),
}
