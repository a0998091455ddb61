"""The log for a machine that cannot build the native one.

On every step it follows the calls that announce their writes: steps, state loads and broadcasts. On audited steps a
function mode also sees each PyTorch call that this thread makes from Python. After the call it reads what the new nodes
saved; before it, `written` says which arguments will be overwritten. PyTorch goes on checking versions by itself.

A dispatch mode would see more, but it changes the job: it drops the version bumps of foreach ops and alters rounding.
"""

from __future__ import annotations

import atexit
import itertools
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from typing import Any, Callable

import torch

from ... import _internals as internals
from ... import _sites as sites
from ..._internals import Node, Tensor, storage_id, tensors_in
from ..._observing import Observation
from ..._session import Session
from ..._shim import Cause
from ..graph import slots_of
from ..log import Hit, Place, Save, Scope, Slot
from ..naming import Naming
from ..places import Places
from . import slots, written
from .mode import Mode
from .saves import Memory, PythonSave, is_plain

_KEY = "gradwatch"


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scopes: list[tuple[Observation, set[int]]] = []  # each with the storages that it answers for


def _nodes_of(tensors: list[Tensor]) -> list[Node]:
    nodes = []
    for tensor in filter(is_plain, tensors):
        try:
            nodes.append(tensor.grad_fn)
        except RuntimeError:  # a view that autograd will refuse to use
            continue
    return [node for node in nodes if node is not None]


class PythonLog:
    """A `Log`."""

    def __init__(self, session: Session, places: Places, naming: Naming) -> None:
        self._session, self._places, self._naming = session, places, naming
        self._memories: dict[int, Memory] = {}
        self._ids = itertools.count(1)
        self._clock = itertools.count(1)
        self._sweep_at = 1024
        self._thread = _PerThread()
        self._early_rows: deque[tuple[Any, ...]] = deque(maxlen=4096)
        self._looked_at: list[PythonSave] = []
        self._stale: weakref.WeakSet[PythonSave] = weakref.WeakSet()
        self._swept: list[int] = []

        number = session.trace.cause_number
        self._op = Scope(number(Cause.INPLACE_OP), number(Cause.UNTRACKED_WRITE))
        self._statistics = Scope(number(Cause.RUNNING_STATS_UPDATE), number(Cause.RUNNING_STATS_UPDATE), changes=True)

        mode = Mode(session.guard, self._observe_call)
        slots.guard_unpack_hooks(session.patch)
        session.audits.on_switch = mode.switch
        session.trace.before_record = self._hand_over
        session.on_close(lambda: mode.switch(False))
        atexit.register(mode.switch, False)

    def name(self, tensor: Tensor, is_parameter: bool) -> int:
        if not is_plain(tensor):
            return 0
        memory = self._memory_of(tensor)
        memory.is_named = True
        return memory.id

    def are_named(self, tensors: list[Tensor]) -> bool:
        memories = (self._memories.get(storage_id(tensor)) for tensor in filter(is_plain, tensors))
        return all(memory is not None and memory.is_named for memory in memories)

    def sweep(self) -> list[int]:
        swept, self._swept = self._swept, []
        return swept

    def enter_scope(self, scope: Scope, tensors: list[Tensor]) -> None:
        tensors = list(filter(is_plain, tensors))
        writing = self._write(scope, tensors)
        next(writing)
        self._thread.scopes.append((writing, set(map(storage_id, tensors))))

    def leave_scope(self) -> None:
        next(self._thread.scopes.pop()[0], None)

    def begin_backward(self, roots: Sequence[Any]) -> bool:
        return bool(self._stale)

    def end_backward(self) -> list[Save]:
        """Unpacking cannot be seen from here, so each save of a node that was to run counts as needed."""
        looked_at, self._looked_at = self._looked_at, []
        return [save for save in sorted(looked_at, key=lambda save: -save.age)]

    def stale_saves_of(self, node: Node, has_failed: bool) -> list[Slot]:
        known: list[tuple[str, PythonSave]] = node.metadata.get(_KEY, [])
        stale = [(slot, save) for slot, save in known if save.is_stale()]
        if has_failed:
            unknown = set(slots_of(node)).difference(slot for slot, _ in known)
            stale += filter(None, (self._after_failure(node, slot) for slot in sorted(unknown)))
        else:
            for _, save in stale:
                save.compare()
                self._looked_at.append(save)
        return [Slot(slot, save) for slot, save in stale]

    def rehearse(self, call: Callable[[], Any], with_present: Save | None) -> tuple[Any, list[Save]]:
        return (), []

    def zero_gradients_for(self, node: Node) -> list[Tensor]:
        return []

    def find_freed_node(self, roots: Sequence[Any]) -> tuple[Place, Place]:
        return 0, 0

    def _after_failure(self, node: Node, slot: str) -> tuple[str, PythonSave] | None:
        """A save from a step that was not audited. The writes that announced themselves may still explain it."""
        found = slots.find_stale(node, slot)
        if found is None or not is_plain(found[0]):
            return None
        tensor, figures = found
        memory = self._memory_of(tensor)
        return slot, PythonSave.afterwards(tensor, memory, figures.expected)

    def _memory_of(self, tensor: Tensor) -> Memory:
        if len(self._memories) >= self._sweep_at:
            gone = [self._memories.pop(key) for key, memory in list(self._memories.items()) if memory.pin.expired()]
            self._swept += [memory.id for memory in gone if memory.is_named]
            self._sweep_at = max(1024, 2 * len(self._memories))
        key = storage_id(tensor)
        if key not in self._memories:
            self._memories[key] = Memory(next(self._ids), tensor)
        return self._memories[key]

    def _write(self, scope: Scope, tensors: list[Tensor]) -> Observation:
        targets = [(tensor, self._memories.get(storage_id(tensor)), tensor._version) for tensor in tensors]
        saves = [save for _, memory, _ in targets if memory is not None for save in list(memory.saves)]
        for save in saves:
            save.before_write()
        place = self._places.number(sites.here()) if any(memory for _, memory, _ in targets) else 0
        yield
        for tensor, memory, version in targets:
            is_idle = scope.only_parameters and tensor.grad is None
            if memory is None or (is_idle and tensor._version == version):
                continue
            hit: Any = {"place": place, "seq": 0, "overlaps": True, "is_inside": False, "changes": scope.changes}
            silent: Hit = {**hit, "had_changed": None, "bumped": False, "cause": scope.silent_cause}  # type: ignore[typeddict-item]
            bumping: Hit = {**silent, "bumped": True, "cause": scope.cause}
            for save in list(memory.saves):
                save.after_write(silent, bumping)
                self._stale.add(save)
            own = bumping if tensor._version != version else silent
            memory.latest.append((version, tensor._version, own))
            if memory.is_named:
                self._early_rows.append((memory.id, place, own["cause"], tensor._version, own["bumped"]))

    def _hand_over(self) -> None:
        trace = self._session.trace
        while self._early_rows:
            tensor_id, place, *rest = self._early_rows.popleft()
            label, site = self._naming.label_id(tensor_id, ())[0], trace.site_id(self._places[place].site)
            trace.library.gw_torch_write(trace.handle, tensor_id, label, site, *rest)

    def _observe_call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Observation:
        if internals.is_jit_tracing():
            return
        name = getattr(function, "__name__", "")
        statistics = written.statistics_of(name, args, kwargs)
        announced = {key for _, keys in self._thread.scopes for key in keys}
        targets = statistics or written.written_by(function, name, args, kwargs)
        targets = [tensor for tensor in filter(is_plain, targets) if storage_id(tensor) not in announced]
        if not (targets or torch.is_grad_enabled()):
            return
        inputs = tensors_in([args, list(kwargs.values())])
        older = set(_nodes_of(inputs + [tensor._base for tensor in targets if tensor._base is not None]))
        writing = self._write(self._statistics if statistics else self._op, targets)
        next(writing)
        result = yield
        next(writing, None)
        if torch.is_grad_enabled():
            self._note_new_nodes(_nodes_of(tensors_in(result) + targets), older)

    def _note_new_nodes(self, stack: list[Node], older: set[Node]) -> None:
        place = 0
        while stack:
            node = stack.pop()
            if node in older or _KEY in node.metadata:
                continue
            older.add(node)
            stack.extend(edge[0] for edge in node.next_functions if edge[0] is not None)
            if slots_of(node):
                place = place or self._places.number(sites.here(), sites.outermost_forward())
                self._note_saves(node, place)

    def _note_saves(self, node: Node, place: Place) -> None:
        saves, age = [], next(self._clock)
        try:
            for slot in slots_of(node):
                for tensor in filter(is_plain, slots.peek(node, slot)):
                    saves.append((slot, PythonSave(tensor, self._memory_of(tensor), place, age)))
        except slots.Hooked:
            return
        node.metadata[_KEY] = saves
        node.register_hook(self._releaser(saves))

    def _releaser(self, saves: list[Any]) -> Callable[..., None]:
        """So that the node's tensors go as early as they would without us."""

        def release(*_gradients: Any) -> None:
            backward = self._session.loop.outer_backward
            if backward is not None and not backward.keeps_graph:
                saves.clear()

        return release
