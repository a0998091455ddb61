"""This process's trace, which opens only once the process shows that it trains."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import json
import multiprocessing.util
import os
import sys
from array import array
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch

from . import _internals as internals
from . import _shim as native
from ._shim import Event
from ._sites import Site
from ._startup import say

if TYPE_CHECKING:
    from ._saves.tensors import Tracked
    from ._saves.writes import Write


def _has_joined_a_group() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def _rank_and_world_size() -> tuple[int, int]:
    if _has_joined_a_group():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    try:
        rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    except (KeyError, ValueError):
        return 0, 1
    return (rank, world_size) if 0 <= rank < world_size else (0, 1)


def _encode(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="replace")


def _pack(numbers: Sequence[int]) -> bytes:
    return array("q", numbers).tobytes()


@contextlib.contextmanager
def _variables_set(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)


class Trace:
    def __init__(self, settings: Mapping[str, str]) -> None:
        self.library = native.load()
        self.options = native.Options()
        with _variables_set(settings):
            address = self.library.gw_torch_new(*internals.VERSION, self.options)
        if not address:
            raise MemoryError
        self.handle = ctypes.c_void_p(address)
        self._notes: dict[str, bool] = {}  # whether each was shown
        self.reset()

    def reset(self) -> None:
        """Also for a forked child, which gets a trace of its own if it trains."""
        self.is_open = False
        self.step = 0
        self.position = 0  # the `seq` of the latest record
        self._is_rank_final = False
        self._is_complete = True
        self._site_ids: dict[Site, int] = {None: 0}
        self._label_ids: dict[tuple[Any, ...], int] = {(None, None, None): 0}
        self._early_writes: deque[Write] = deque(maxlen=4096)

    def open(self, tensor: internals.Tensor) -> None:
        """Opens the trace, or corrects its rank and device. The tensor is one that the job trains with."""
        if self._is_rank_final or (self.is_open and not _has_joined_a_group()):
            return
        if torch.utils.data.get_worker_info() is not None:
            return
        place = (*_rank_and_world_size(), _encode(tensor.device.type))
        self._is_rank_final = _has_joined_a_group()
        if self.is_open:
            self.library.gw_torch_set_rank(self.handle, *place)
            return
        self.is_open = True
        failure = self.library.gw_torch_open(self.handle, *place)
        if failure:
            self.note(f"conflicts are reported but not recorded: {os.fsdecode(failure)}")
        atexit.register(self._close_at_exit, os.getpid())
        if multiprocessing.parent_process() is not None:  # a forked one leaves without running `atexit`
            multiprocessing.util.Finalize(None, self._close_at_exit, args=(os.getpid(),), exitpriority=-100)
        self._show_notes()
        while self._early_writes:
            self.record_write(self._early_writes.popleft())

    def abandon(self) -> None:
        """Keeps what was recorded, and leaves the run incomplete."""
        self._is_complete = False

    def _close_at_exit(self, opener: int) -> None:
        if opener == os.getpid():
            self.close(failed=hasattr(sys, "last_value"))

    def close(self, failed: bool) -> None:
        atexit.unregister(self._close_at_exit)
        if self._is_complete:
            self.library.gw_torch_close(self.handle, failed)
        else:
            self.library.gw_torch_flush(self.handle)

    def note(self, text: str) -> None:
        """Says once what the recorder cannot see. A process that never trains stays silent."""
        self._notes.setdefault(text, False)
        if self.is_open:
            self._show_notes()

    def _show_notes(self) -> None:
        for text in [text for text, was_shown in self._notes.items() if not was_shown]:
            self._notes[text] = True
            say(f"gradwatch: note: {text}")

    def _site_id(self, site: Site) -> int:
        number = self._site_ids.get(site)
        if number is None:
            assert site is not None
            number = self._site_ids[site] = self.library.gw_torch_site(self.handle, _encode(site[0]), site[1])
        return number

    def _label_id(self, model: str | None, name: str | None, shape: tuple[int, ...] | None = None) -> int:
        number = self._label_ids.get((model, name, shape))
        if number is None:
            dims, ndim = (None, -1) if shape is None else (_pack(shape), len(shape))
            number = self.library.gw_torch_label(self.handle, _encode(model), _encode(name), dims, ndim)
            self._label_ids[model, name, shape] = number
        return number

    def _tensor_label_id(self, tracked: Tracked) -> int:
        model, name = (tracked.name.model, tracked.name.qualified) if tracked.name else (None, None)
        return self._label_id(model, name, tracked.shape)

    def record_write(self, write: Write) -> None:
        if not self.is_open:
            self._early_writes.append(write)
            return
        group = write.group
        if not group.ids_and_labels:
            ids, labels = [tracked.id for tracked in group.targets], map(self._tensor_label_id, group.targets)
            group.ids_and_labels = _pack([*ids, *labels])
        site = self._site_ids.get(write.site) or self._site_id(write.site)
        self.position = write.last_seq = self.library.gw_torch_writes(
            self.handle, group.ids_and_labels, write.versions, len(group.targets), write.cause, site
        )

    def record_event(
        self, kind: Event, site: Site, model: str | None = None, name: str | None = None, size: int = 0
    ) -> None:
        if self.is_open:
            label = self._label_id(model, name)
            self.position = self.library.gw_torch_event(self.handle, kind, self._site_id(site), label, size)
            self.step += kind is Event.STEP

    def report(self, observation: dict[str, Any]) -> str | None:
        """Has an observation judged and recorded (see shim/judge.h), and returns what the user should be told."""
        message = ctypes.c_char_p()
        text = _encode(json.dumps(observation, ensure_ascii=False))
        if not self.library.gw_torch_report(self.handle, text, ctypes.byref(message)):
            raise RuntimeError("an observation could not be judged")
        return None if message.value is None else message.value.decode(errors="replace")
