"""The full level: a function mode that sees every PyTorch call made from Python, with its saves and its writes.

A dispatch mode would see more, but it changes the job: it drops the version bumps of foreach ops and alters rounding.
"""

from __future__ import annotations

import threading
from typing import Any, Callable

import torch
from torch import overrides

from .. import _internals as internals
from .. import _sites as sites
from .._internals import Node, Tensor, is_compiling, tensors_in
from .._observing import Guard, Observation
from .._shim import Cause
from . import reads, slots, written
from .ledger import Ledger
from .saves import Stamp, stamp_of
from .stale import PRESUMED, RECOMPUTED
from .writes import Writing

# In-place calls that save nothing, so that a loop which fills a tensor piece by piece leaves nothing to follow.
_SAVES_NOTHING = {"__setitem__", "__iadd__", "__isub__", "add_", "sub_", "copy_", "fill_", "zero_"}


def _nodes_of(tensors: list[Tensor]) -> list[Node]:
    nodes = []
    for tensor in tensors:
        try:
            nodes.append(tensor.grad_fn if internals.is_ordinary_type(tensor) else None)
        except RuntimeError:  # a view that autograd will refuse to use
            continue
    return [node for node in nodes if node is not None]


class _PerThread(threading.local):
    used: list[Tensor] | None = None  # the parameters and buffers of the reentrant checkpoint in progress
    is_indexing = False


class _Mode(overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, guard: Guard, observer: Callable[..., Observation | None]) -> None:
        self._guard, self._observer = guard, observer

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if is_compiling() or not self._guard.is_on or getattr(func, "__name__", "") == "__get__":
            return func(*args, **kwargs)
        return self._guard.call(func, args, kwargs, self._observer(func, args, kwargs))


def modes_see_indexing() -> bool:
    """In PyTorch 1.13 `x[index]` and `x[index] = y` bypass them, for some kinds of index."""
    calls = []

    class Probe(overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, *_args: Any, **_kwargs: Any) -> None:
            calls.append(self)

    tensor = torch.empty(1)
    with Probe():
        tensor[0]
    return bool(calls)


class FullLevel:
    def __init__(self, ledger: Ledger, guard: Guard) -> None:
        self._ledger = ledger
        self._mode = _Mode(guard, self._observe_through_mode)
        self._thread = _PerThread()

    def follow_window(self) -> None:
        """Turns the mode on or off for the step that now begins."""
        trace = self._ledger.trace
        self._set(trace.options.full_first_step <= trace.step <= trace.options.full_last_step)

    def turn_off(self) -> None:
        self._set(False)

    def _set(self, is_on: bool) -> None:
        """The job may be inside modes of its own, which it will pop, so ours goes beneath them. Only the default
        device's stays lower, as it requires."""
        if is_on == self._ledger.sees_every_save:
            return
        self._ledger.sees_every_save = is_on
        stack = [overrides._pop_mode() for _ in overrides._get_current_function_mode_stack()][::-1]
        stack = [mode for mode in stack if mode is not self._mode]
        if is_on:
            default_device = getattr(getattr(torch, "_GLOBAL_DEVICE_CONTEXT", None), "device_context", None)
            stack.insert(1 if stack and stack[0] is default_device else 0, self._mode)
        for mode in stack:
            overrides._push_mode(mode)

    def observe_backward(self, *_args: Any, **_kwargs: Any) -> Observation:
        """A mode is off inside the calls that it handles, but hooks and recomputation run inside this one."""
        if self._ledger.sees_every_save and self._mode not in overrides._get_current_function_mode_stack():
            with self._mode:
                yield

    def observe_indexing(self, method: Any, /, *args: Any) -> Observation:
        """Some kinds of index do reach the mode, which calls the method again. They must count only once."""
        if self._thread.is_indexing:
            return
        self._thread.is_indexing = True
        try:
            yield from self._observe_call(method, args, {})
        finally:
            self._thread.is_indexing = False

    def _observe_through_mode(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Observation | None:
        return None if self._thread.is_indexing else self._observe_call(function, args, kwargs)

    def observe_custom_function(self, function: type, /, *args: Any, **_kwargs: Any) -> Observation:
        if not self._ledger.sees_every_save or not torch.is_grad_enabled():
            return
        outer = self._thread.used
        used = self._thread.used = [] if function.__name__ == "CheckpointFunction" else outer
        try:
            result = yield
        finally:
            self._thread.used = outer
        for node in _nodes_of(tensors_in(result))[:1]:
            if isinstance(node, torch.autograd.function.FunctionCtx) and stamp_of(node) is None:
                stamp = self._ledger.new_stamp(sites.here())
                self._note_saves(node, stamp, [], {})
                for tensor in used if used and used is not outer else ():
                    self._ledger.save(stamp, RECOMPUTED, tensor, may_be_read=True)

    def _observe_call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Observation:
        if not self._ledger.sees_every_save or internals.is_jit_tracing():
            return
        name = getattr(function, "__name__", "")
        targets = written.written_by(function, name, args, kwargs)
        has_grad = torch.is_grad_enabled()
        if not (targets or has_grad or self._thread.used is not None):
            return
        inputs = tensors_in([args, list(kwargs.values())])
        if self._thread.used is not None:
            self._thread.used += self._state_among(inputs, kwargs)
        targets = list(filter(internals.is_plain, targets))
        versions = [tensor._version for tensor in targets]
        may_save = targets and has_grad and name not in _SAVES_NOTHING
        early_stamp = self._presume_overwritten_operands(targets, inputs[1:]) if may_save else None
        writing = self._ledger.begin_any(targets) if targets else None
        bases = [tensor._base for tensor in targets if tensor._base is not None]
        older = set(_nodes_of(inputs + bases)) if has_grad else set()

        result = yield

        if writing and (written.bumps_nothing(name) or versions != [tensor._version for tensor in targets]):
            self._record_writes(writing)
            if written.is_data_assignment(function, name):
                for tracked in writing.group.targets[:1]:
                    self._ledger.registry.move(tracked, targets[0])
        if has_grad:
            outputs = tensors_in(result) + targets
            self._note_new_nodes(outputs, older, inputs, name, kwargs, early_stamp)

    def _presume_overwritten_operands(self, targets: list[Tensor], operands: list[Tensor]) -> Stamp | None:
        """`y[:, 0] *= y[:, 1]` saves its operand and then spoils it, so afterwards is too late to follow that save."""
        storages = {internals.storage_id(tensor) for tensor in targets if tensor.requires_grad}
        aliases = [
            tensor for tensor in filter(internals.is_plain, operands) if internals.storage_id(tensor) in storages
        ]
        if not aliases:
            return None
        stamp = self._ledger.new_stamp(sites.here())
        for tensor in aliases:
            self._ledger.save(stamp, PRESUMED, tensor, may_be_read=True)
        return stamp

    def _record_writes(self, writing: Writing) -> None:
        scope, site, bumped = self._ledger.thread.scope, sites.here(), set(writing.bumped())
        by_cause: dict[Cause, list[int]] = {}
        for index, tracked in enumerate(writing.group.targets):
            if scope is not None and tracked in scope.group.positions:
                scope.recorded.add(tracked)
                cause = scope.cause if index in bumped else scope.silent_cause
            else:
                cause = Cause.INPLACE_OP if index in bumped else Cause.UNTRACKED_WRITE
            by_cause.setdefault(cause, []).append(index)
        for cause, indices in by_cause.items():
            is_presumed_changed = scope is not None and scope.moves and cause is scope.cause
            self._ledger.finish(writing.only(indices), cause, site, True if is_presumed_changed else None)

    def _note_new_nodes(
        self,
        outputs: list[Tensor],
        older: set[Node],
        inputs: list[Tensor],
        name: str,
        kwargs: dict[str, Any],
        early_stamp: Stamp | None,
    ) -> None:
        stack, site = _nodes_of(outputs), None
        while stack:
            node = stack.pop()
            if node in older or stamp_of(node) is not None:
                continue
            older.add(node)
            stack.extend(edge[0] for edge in node.next_functions if edge[0] is not None)
            hides_saves = type(node).__name__ == "CopySlices" and name not in _SAVES_NOTHING
            if not (hides_saves or slots.slots_of(node)):
                continue
            if site is None:
                site = sites.here()
                if not self._ledger.trace.is_open:
                    self._ledger.trace.open(outputs[0])
            stamp, early_stamp = early_stamp or self._ledger.new_stamp(site), None
            self._note_saves(node, stamp, inputs, kwargs)
            for tensor in inputs if hides_saves else ():
                self._ledger.save(stamp, PRESUMED, tensor, may_be_read=True)

    def _note_saves(self, node: Node, stamp: Stamp, inputs: list[Tensor], kwargs: dict[str, Any]) -> None:
        stamp.attach(node)
        for slot in slots.slots_of(node):
            try:
                tensors = slots.peek(node, slot)
            except slots.Hooked as hooked:
                for tensor in self._state_among(inputs, kwargs) if hooked.is_checkpoint else ():
                    self._ledger.save(stamp, RECOMPUTED, tensor, may_be_read=True)
                break
            for tensor in tensors:
                self._ledger.save(stamp, slot, tensor, reads.is_read(node, slot))

    def _state_among(self, inputs: list[Tensor], kwargs: dict[str, Any]) -> list[Tensor]:
        """The parameters and buffers on which a call's result depends."""
        state = []
        for tensor in filter(internals.is_plain, inputs):
            name = next((tracked.name for tracked in self._ledger.registry.overlapping(tensor)), None)
            is_unread_statistic = name is not None and name.is_statistic and kwargs.get("training", True)
            if (name is not None or isinstance(tensor, torch.nn.Parameter)) and not is_unread_statistic:
                state.append(tensor)
        return state
