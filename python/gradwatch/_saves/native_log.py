"""The native write log, started for one session, and what it asks of Python."""

from __future__ import annotations

import atexit
import ctypes
import functools
import sys
from collections.abc import Sequence
from types import CodeType, FrameType
from typing import Any, Callable, TypeVar

import torch

from .. import _internals as internals
from .. import _sites as sites
from .._internals import Node, Tensor
from .._session import Session
from .._shim import Cause
from .._sites import Site
from .._startup import say
from .graph import slots_of, unpack_slot
from .lines import LineWatch
from .log import Place, Save, Scope, Slot
from .naming import Naming
from .places import Places

_Method = TypeVar("_Method", bound=Callable[..., Any])

_CAUSES = (Cause.INPLACE_OP, Cause.UNTRACKED_WRITE, Cause.RUNNING_STATS_UPDATE, Cause.DDP_BUFFER_BROADCAST)
_BYTES_TO_WATCH = 64 << 20  # that are checked line by line, in one step
_BYTES_WORTH_A_NOTE = 1 << 30


def _contained(result_of_a_fault: Any) -> Callable[[_Method], _Method]:
    """The log calls these from inside the job's ops, which must not fail for us."""

    def contain(method: Any) -> Any:
        @functools.wraps(method)
        def contained(self: Callbacks, *args: Any) -> Any:
            try:
                return method(self, *args)
            except Exception as fault:
                self.session.guard.fail(fault)
                return result_of_a_fault

        return contained

    return contain


def _script_site(lines: list[tuple[str, int]]) -> Site:
    """The user's innermost line of TorchScript, which has no Python frames."""
    for file, line in reversed(lines):
        code = compile("", file, "exec")
        if sites.standing(code) == sites.USER:
            return sites.site_at(code, line)
    return None


def _only_inner_tensor(wrapper: Tensor) -> tuple[str, Any] | None:
    """The attribute of a subclass that holds all its data, and what else it takes to rebuild the subclass."""
    if not hasattr(wrapper, "__tensor_flatten__") or type(wrapper).__name__ == "AsyncCollectiveTensor":
        return None
    names, context = wrapper.__tensor_flatten__()
    names = [name for name in names if isinstance(getattr(wrapper, name), torch.Tensor)]
    return (names[0], context) if len(names) == 1 else None


class Callbacks:
    def __init__(self, module: Any, session: Session, places: Places, naming: Naming, lines: LineWatch) -> None:
        self.session = session
        self._module, self._places, self._naming, self._lines = module, places, naming, lines
        self._codes: dict[int, CodeType] = {}  # a path's hash has their addresses, which must not be reused
        self._watched = (-1, 0)  # a step, and the bytes so far

    @_contained(0)
    def new_path(self, script_lines: list[tuple[str, int]], saves: bool) -> Place:
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            self._codes[id(frame.f_code)], frame = frame.f_code, frame.f_back
        if saves:
            self.session.audits.request()
        site = _script_site(script_lines) or self._site()
        return self._places.number(site, sites.outermost_forward() if saves else None)

    @staticmethod
    def _site() -> Site:
        return sites.here()

    @_contained(None)
    def new_hit(self) -> None:
        self._naming.search()  # afterwards the tensor may have other memory
        self.session.audits.request()

    @_contained(None)
    def hand_over(self) -> None:
        self._module.hand_over(self.session.trace.is_open)

    @_contained(None)
    def site(self, place: Place) -> Site:
        return self._places[place].site

    @_contained(0)
    def site_id(self, place: Place) -> int:
        return self.session.trace.site_id(self._places[place].site)

    @_contained((0, False))
    def label_id(self, tensor_id: int, shape: list[int]) -> tuple[int, bool]:
        return self._naming.label_id(tensor_id, shape)

    @_contained(None)
    def skipped(self, reason: str) -> None:
        self.session.trace.note(f"a save or write could not be followed ({reason.splitlines()[0][:80]})")

    @_contained(None)
    def exposed(self) -> None:
        self._lines.start(self._check_exposed_saves)

    def _check_exposed_saves(self, site: Site) -> bool:
        step, checked = self.session.trace.step, self._module.check_exposed_saves(self._places.number(site))
        self._watched = step, checked + (self._watched[1] if self._watched[0] == step else 0)
        return bool(checked) and self._watched[1] < _BYTES_TO_WATCH

    def local_part(self, wrapper: Tensor) -> Tensor | None:
        try:
            inner = _only_inner_tensor(wrapper)
        except Exception:  # the subclass's own code
            return None
        return inner and getattr(wrapper, inner[0])

    def with_local_part(self, wrapper: Tensor, local: Tensor) -> Tensor:
        inner = _only_inner_tensor(wrapper)
        assert inner is not None
        parts = {name: getattr(wrapper, name) for name in wrapper.__tensor_flatten__()[0]}
        return type(wrapper).__tensor_unflatten__(
            {**parts, inner[0]: local}, inner[1], wrapper.size(), wrapper.stride()
        )


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


class NativeLog:
    """A `Log`. Most of its methods are the module's own functions, which spares the job a call each."""

    def __init__(self, module: Any, session: Session, places: Places, naming: Naming, lines: LineWatch) -> None:
        self.module, self.places, self._session = module, places, session
        self.name: Callable[[Tensor, bool], int] = module.name
        self.are_named: Callable[[list[Tensor]], bool] = module.are_named
        self.sweep: Callable[[], list[int]] = module.sweep
        self.enter_scope: Callable[[Scope, list[Tensor]], None] = module.enter_scope
        self.leave_scope: Callable[[], None] = module.leave_scope
        self.begin_backward: Callable[[Sequence[Any]], bool] = module.begin_backward
        self.end_backward: Callable[[], list[Save]] = module.end_backward
        self.rehearse: Callable[[Callable[[], Any], Save | None], tuple[Any, list[Save]]] = module.rehearse
        self.zero_gradients_for: Callable[[Node], list[Tensor]] = module.zero_gradients_for
        self.find_freed_node: Callable[[Sequence[Any]], tuple[Place, Place]] = module.find_freed_node

        trace, callbacks = session.trace, Callbacks(module, session, places, naming, lines)
        session.on_close(self._stop)
        self._connect()
        causes = [trace.cause_number(cause) for cause in _CAUSES]
        module.start(callbacks, causes, trace.options.protect, internals.TENSOR_BASE, torch._C._FunctionBase)
        trace.before_record = functools.partial(module.hand_over, True)
        trace.add_event, session.here = module.record_event, module.here
        session.audits.on_switch = module.set_audited
        session.loop.after_step.append(self._after_step)
        session.guard.on_fault.append(self._after_fault)
        session.after_fork(self._connect)
        atexit.register(module.pause)

    def stale_saves_of(self, node: Node, has_failed: bool) -> list[Slot]:
        return [each for slot in slots_of(node) for each in self._peek(node, slot)]

    def _peek(self, node: Node, slot: str) -> list[Slot]:
        """The log calls no hook of the job's for this, and hands out an empty tensor in its place."""
        values: list[Any] = []
        saves = self.module.peek(lambda: values.append(unpack_slot(node, slot)))
        is_hooked = bool(saves) and all(value.numel() == 0 for value in internals.tensors_in(values))
        return [Slot(slot, save, is_hooked) for save in saves]

    def _connect(self) -> None:
        trace = self._session.trace
        library = trace.library
        functions = map(_address, (library.gw_torch_write, library.gw_torch_event))
        self.module.connect_trace(trace.handle.value, library.gw_torch_position(trace.handle), *functions)

    def _after_step(self) -> None:
        if self.module.end_step() > _BYTES_WORTH_A_NOTE:
            self._session.trace.note(
                "the copies that protect this job take over 1 GiB. If that grows, the job keeps old graphs alive: "
                "look for a tensor that is stored without `detach()` or `item()`"
            )

    def _after_fault(self, _reason: str) -> None:
        self.module.pause()
        if self._session.trace.options.protect:
            say("gradwatch: warning: protection has ended. From here on gradients may be wrong.")

    def _stop(self) -> None:
        trace = self._session.trace
        atexit.unregister(self.module.pause)
        self.module.hand_over(trace.is_open)
        trace.forget_log()
        self.module.stop()
