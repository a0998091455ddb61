"""What the rest of the recorder asks of a log of saves and writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable, NamedTuple, Protocol, TypedDict, Union

from .._internals import Node, Tensor

Place = int  # of `places`; 0 is nowhere
Answer = Union[bool, None, Tensor]  # None if unknown, and a tensor while only the device knows


class Hit(TypedDict):
    """A write, as one save met it. Of several of a kind, the first."""

    cause: int  # 0: the version moved, and no writer was seen
    place: Place
    seq: int
    bumped: bool
    overlaps: bool
    is_inside: bool  # the checkpoint that made the save also made the write
    changes: bool | None  # what may be assumed without comparing
    had_changed: Answer  # the value, before a write of another cause came


class Facts(TypedDict):
    """A save, as of its latest comparison."""

    tensor_id: int
    shape: list[int]
    expected: int  # its version when it was saved
    actual: int
    place: Place
    seq: int
    age: int  # greater for a newer node
    hits: list[Hit]
    changed: Answer
    exposed_at: Place  # where the job took the address of its memory
    is_protected: bool
    is_unread: bool
    is_read_in_part: bool
    is_trainable: bool
    is_in_checkpoint: bool


class Save(Protocol):
    def compare(self) -> Answer:
        """Whether its value has changed by now. Backward's own unpack also compares."""

    def describe(self) -> Facts: ...

    def can_be_rehearsed(self) -> bool: ...


class Slot(NamedTuple):
    name: str
    save: Save
    is_hooked: bool = False  # the job's own hooks may have copied it in time, which shows only when it is unpacked


class Scope(NamedTuple):
    """A call that gives its cause to the writes inside it."""

    cause: int
    silent_cause: int  # of those that move no version
    changes: bool | None = None
    has_one_place: bool = True  # all its writes are PyTorch's own, so the call's line is theirs
    only_parameters: bool = False


class Log(Protocol):
    def name(self, tensor: Tensor, is_parameter: bool) -> int:
        """From now on each write to the tensor is recorded. Returns its id, or 0 if it cannot be followed."""

    def are_named(self, tensors: list[Tensor]) -> bool: ...

    def sweep(self) -> list[int]:
        """Forgets the named tensors that were freed, and returns their ids."""

    def enter_scope(self, scope: Scope, tensors: list[Tensor]) -> None: ...

    def leave_scope(self) -> None: ...

    def begin_backward(self, roots: Sequence[Any]) -> bool:
        """False if the graph surely has no stale save."""

    def end_backward(self) -> list[Save]:
        """The saves that were needed and may be stale, in that order."""

    def stale_saves_of(self, node: Node, has_failed: bool) -> list[Slot]: ...

    def rehearse(self, call: Callable[[], Any], with_present: Save | None) -> tuple[Any, list[Save]]:
        """Makes a call in which each save but one has its old value. Also returns the stale saves that it needed."""

    def zero_gradients_for(self, node: Node) -> list[Tensor]: ...

    def find_freed_node(self, roots: Sequence[Any]) -> tuple[Place, Place]:
        """Where the graph's newest freed node saved its tensors, and the backward that freed them."""
