"""This process's trace, which opens only once the process shows that it trains."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import json
import multiprocessing.util
import os
import sys
import traceback
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Callable

import torch

from . import _internals as internals
from . import _shim as native
from . import _sites as sites
from ._shim import Cause, Event
from ._sites import Site
from ._startup import say

_STEP = Event.STEP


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


def _uncaught_error() -> BaseException | None:
    """That of a process which is ending. The workers of `mp.spawn` catch theirs, and exit while they handle it."""
    error = getattr(sys, "last_value", None) or sys.exc_info()[1]
    if isinstance(error, SystemExit):
        return error.__context__ if error.code else None
    return error


def _site_of(error: BaseException) -> Site:
    lines = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return sites.site_at(*max(reversed(lines), key=lambda line: sites.standing(line[0]))) if lines else None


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
        self._notes: dict[str, bool] = {}  # whether each has yet to be shown
        numbers = {cause: self.library.gw_torch_cause(cause.encode()) for cause in Cause}
        self._causes = {number: cause for cause, number in numbers.items()}
        self.cause_number: Callable[[Cause], int] = numbers.__getitem__
        self.forget_log()
        self.before_close: list[Callable[[], None]] = []
        self.reset()
        atexit.register(self._close_at_exit, os.getpid())

    def forget_log(self) -> None:
        """A write log replaces these two. The first hands over the writes that came before a record."""
        self.before_record: Callable[[], None] = lambda: None
        self.add_event: Callable[[Event, int, int, int], int] = self._add_event

    def reset(self) -> None:
        """Also for a forked child, which gets a trace of its own if it trains."""
        self.is_open = False
        self.means_to_train = False  # if it then fails before its first backward, the error is still recorded
        self.step = 0
        self.position = 0  # the `seq` of the latest event
        self._is_rank_final = False
        self._recorded_notes: set[str] = set()
        self._site_ids: dict[Site, int] = {None: 0}
        self._label_ids: dict[tuple[Any, ...], int] = {(None, None, None): 0}

    def open(self, tensor: internals.Tensor | None = None) -> None:
        """Opens the trace, or corrects its rank and device. The tensor is one that the job trains with."""
        if self._is_rank_final or (self.is_open and not _has_joined_a_group()):
            return
        if torch.utils.data.get_worker_info() is not None:
            return
        place = (*_rank_and_world_size(), _encode(None if tensor is None else tensor.device.type))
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

    def give_up(self, reason: str) -> None:
        """Keeps what was recorded, and leaves the run incomplete."""
        if not self.is_open:
            self.open()
        self.library.gw_torch_give_up(self.handle, _encode(reason))

    def _close_at_exit(self, opener: int) -> None:
        if opener != os.getpid():
            return
        error = _uncaught_error()
        if error is not None and self.means_to_train and not self.is_open:
            self.open()
        if error is not None and self.is_open:
            self.record_error(error)
        self.close(failed=error is not None)

    def record_error(self, error: BaseException) -> None:
        """The job's own, whatever it is about."""
        file, line = _site_of(error) or (None, 0)
        text = f"{type(error).__name__}: {error}".rstrip(": ")
        self.library.gw_torch_error(self.handle, _encode(file), line, _encode(text))

    def close(self, failed: bool) -> None:
        atexit.unregister(self._close_at_exit)
        try:
            while self.before_close:
                self.before_close.pop()()
            if self.is_open:
                self.before_record()
        except Exception as fault:  # as after an error on the device
            self.give_up(f"the recorder failed at the end ({fault!r})")
        self.library.gw_torch_close(self.handle, failed)

    def note(self, text: str, is_shown: bool = True) -> None:
        """Says once what the recorder cannot see, and records it for `explain`. A process that never trains stays
        silent."""
        if text not in self._notes:
            self._notes[text] = is_shown
            if self.is_open:
                self._show_notes()

    def _show_notes(self) -> None:
        for text in [text for text in self._notes if text not in self._recorded_notes]:
            self._recorded_notes.add(text)
            self.library.gw_torch_note(
                self.handle, _encode(f"{text if text.startswith('torch.') else text[0].upper() + text[1:]}.")
            )
            if self._notes[text]:
                self._notes[text] = False
                say(f"gradwatch: note: {text}")

    def count_audit(self) -> None:
        self.library.gw_torch_count_audit(self.handle)

    def site_id(self, site: Site) -> int:
        number = self._site_ids.get(site)
        if number is None:
            assert site is not None
            number = self._site_ids[site] = self.library.gw_torch_site(self.handle, _encode(site[0]), site[1])
        return number

    def label_id(self, model: str | None, name: str | None, shape: tuple[int, ...] | None = None) -> int:
        number = self._label_ids.get((model, name, shape))
        if number is None:
            dims, ndim = (None, -1) if shape is None else (_pack(shape), len(shape))
            number = self.library.gw_torch_label(self.handle, _encode(model), _encode(name), dims, ndim)
            self._label_ids[model, name, shape] = number
        return number

    def cause_name(self, number: int) -> Cause | None:
        return self._causes.get(number)

    def record_event(
        self, kind: Event, site: Site, model: str | None = None, name: str | None = None, size: int = 0
    ) -> None:
        if self.is_open:
            try:
                site_id, label_id = self._site_ids[site], self._label_ids[model, name, None]
            except KeyError:
                self.before_record()
                label_id, site_id = self.label_id(model, name), self.site_id(site)
            self.position = self.add_event(kind, site_id, label_id, size)
            self.step += kind is _STEP

    def _add_event(self, kind: Event, site_id: int, label_id: int, size: int, /) -> int:
        self.before_record()
        return int(self.library.gw_torch_event(self.handle, kind, site_id, label_id, size))

    def report(self, observation: dict[str, Any]) -> str | None:
        """Has an observation judged and recorded (see shim/observation.h), and returns what the user should be told."""
        if self.is_open:
            self.before_record()
        message = ctypes.c_char_p()
        text = _encode(json.dumps(observation, ensure_ascii=False))
        if not self.library.gw_torch_report(self.handle, text, ctypes.byref(message)):
            raise RuntimeError("an observation could not be judged")
        return None if message.value is None else message.value.decode(errors="replace")
