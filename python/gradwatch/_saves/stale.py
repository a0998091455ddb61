"""Finds the saved tensors of a graph that were written after they were saved."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._internals import Node, Tensor
from .._shim import Cause
from . import reads, slots
from .ledger import Ledger
from .saves import Hit, Save, Stamp, birth_of, stamp_of
from .slots import Mismatch
from .tensors import Tracked
from .writes import History, Write

# Slots that PyTorch does not have, for the saves of the full level.
RECOMPUTED = "(recomputed)"  # a checkpoint will read it again, and nothing checks its version
PRESUMED = "(presumed)"  # the node hides what it saved; this counts only if PyTorch's error agrees

Graph = dict[Node, set[int]]  # as graph.running_nodes gives it


@dataclass
class Stale:
    node: Node
    slot: str
    tracked: Tracked
    figures: Mismatch
    hits: list[Hit]
    stamp: Stamp | None
    save: Save | None = None

    @property
    def will_raise(self) -> bool:
        return self.figures.actual != self.figures.expected


def _hits_of_save(save: Save) -> list[Hit]:
    hits = save.hits()
    return [hit._replace(bumped=False) for hit in hits] if save.slot == RECOMPUTED else hits


def among_known_saves(graph: Graph) -> Iterator[Stale]:
    for node in graph:
        stamp = stamp_of(node)
        for save in stamp.saves if stamp else ():
            hits = _hits_of_save(save)
            if hits:
                actual = save.version if save.slot == RECOMPUTED else save.tensor._version
                figures = Mismatch(tuple(save.tensor.shape), actual, save.version)
                yield Stale(node, save.slot, save.tracked, figures, hits, stamp, save)


def confirm_when_needed(stale: Stale) -> Any:
    """Judges the value again just before its node runs, since sharded and offloaded parameters come back only then.
    Returns the hook's handle."""
    save = stale.save
    assert save is not None

    def judge_again(_gradients: Any) -> None:
        stale.hits = _hits_of_save(save)

    return stale.node.register_prehook(judge_again)


def _hit(write: Write, tracked: Tracked) -> Hit:
    before, after = write.before_and_after(tracked)
    changed = write.changed_value(tracked)
    return Hit(write, after != before, None if changed is None else bool(changed))


def _stamp_for(node: Node, tracked: Tracked, figures: Mismatch, writes: list[Write]) -> Stamp | None:
    """A train-mode batch norm needs no stamp to be placed, since the same call updated the statistics that it saved."""
    stamp = stamp_of(node)
    if stamp is not None or reads.batch_norm_mode(node) != "train":
        return stamp
    birth = birth_of(node)
    for write in writes:
        is_update = write.cause == Cause.RUNNING_STATS_UPDATE and write.before_and_after(tracked)[0] == figures.expected
        if is_update and (birth is None or write.clock == birth + 1):
            return Stamp(write.site, write.forward, write.seq(tracked), write.clock)
    return None


def _unknown_saves(node: Node) -> Iterator[tuple[str, Tensor]]:
    stamp = stamp_of(node)
    known = {save.slot for save in stamp.saves} if stamp else set()
    for slot in slots.slots_of(node):
        try:
            tensors = [] if slot in known else slots.peek(node, slot)
        except slots.Hooked:
            continue
        for tensor in tensors:
            yield slot, tensor


def _births(graph: Graph) -> dict[Node, int]:
    """Each thread numbers its nodes apart, and on a GPU the engine's threads make those of a second derivative. So a
    node counts as no older than its inputs."""
    births: dict[Node, int] = {}
    for node in reversed(graph):
        births[node] = max([birth_of(node) or 0, *(births.get(edge[0], 0) for edge in node.next_functions)])
    return births


def among_suspects(graph: Graph, ledger: Ledger) -> Iterator[Stale]:
    """Saves that were not seen when made, and that a write hit without moving the version."""
    latest = max(ledger.suspects.values(), default=0)
    births = {node: birth for node, birth in _births(graph).items() if birth < latest}
    recent = list(ledger.history.since(min(births.values(), default=latest)))[::-1]
    for node, birth in births.items():
        for slot, tensor in _unknown_saves(node):
            for tracked in ledger.registry.overlapping(tensor):
                if ledger.suspects.get(tracked, 0) > birth:
                    writes = [write for write in recent if tracked in write.group.positions and write.clock > birth]
                    hits = [_hit(write, tracked) for write in writes]
                    if not any(hit.bumped for hit in hits):  # otherwise PyTorch raises, and `after_failure` finds it
                        figures = Mismatch(tuple(tensor.shape), tensor._version, tensor._version)
                        yield Stale(node, slot, tracked, figures, hits, _stamp_for(node, tracked, figures, writes))


def _hits_behind(figures: Mismatch, tracked: Tracked, birth: int | None, history: History) -> list[Hit]:
    """The writes that explain a failed version check, with an unseen one wherever the history leaves a gap."""
    writes, later = history.of(tracked), set(() if birth is None else history.since(birth))
    unseen = Hit(None, True, None)
    hits: list[Hit] = []
    version = figures.expected
    for write in writes:
        before, after = write.before_and_after(tracked)
        if after > figures.expected or (write in later and after == before):
            was_forgotten = not history.is_complete and write is writes[0]
            if before > version and not was_forgotten:
                hits.append(unseen)
            hits.append(_hit(write, tracked))
            version = max(version, after)
    if version < figures.actual:
        hits.append(unseen)
    return hits


def after_failure(graph: Graph, ledger: Ledger, known: list[Stale], error: Mismatch) -> list[Stale]:
    """Adds to the `known` ones every other slot that fails the version check."""
    found = [stale for stale in known if stale.slot != PRESUMED]
    explained = {(stale.node, stale.slot) for stale in found if stale.will_raise}
    presumed = {(stale.node, stale.figures): stale.hits for stale in known if stale.slot == PRESUMED}
    for node in graph:
        for slot in slots.slots_of(node):
            result = None if (node, slot) in explained else slots.find_stale(node, slot)
            tracked = result and ledger.registry.track(result[0])
            if result and tracked:
                figures, writes = result[1], ledger.history.of(tracked)
                hits = presumed.get((node, figures)) or _hits_behind(figures, tracked, birth_of(node), ledger.history)
                found.append(Stale(node, slot, tracked, figures, hits, _stamp_for(node, tracked, figures, writes)))
    if not any(stale.figures == error for stale in found):
        found += [stale for stale in known if stale.slot == PRESUMED and stale.figures == error][:1]
    return found


def in_backward_order(found: list[Stale], graph: Graph, error: Mismatch | None) -> list[Stale]:
    """The engine runs the newest node first. Where nodes cannot be dated, the error shows which came first."""
    position = {node: index for index, node in enumerate(graph)}

    def order(stale: Stale) -> tuple[bool, float, int, int]:
        birth = birth_of(stale.node)
        if birth is None and stale.stamp is not None:
            birth = stale.stamp.clock
        age = -math.inf if birth is None else -birth
        return stale.figures != error, age, position[stale.node], -stale.will_raise

    return sorted(found, key=order)


def _facts(stale: Stale) -> Iterator[str]:
    name = stale.tracked.name
    if name is not None:
        yield "parameter" if name.is_parameter else "buffer"
        root = name.root()
        if root is not None and not any(parameter.requires_grad for parameter in root.parameters()):
            yield "frozen_model"
    elif stale.tracked.is_trainable:
        yield "parameter"
    mode = reads.batch_norm_mode(stale.node)
    if mode is not None and stale.slot.startswith("running_"):
        yield "norm_statistic"
        if mode == "eval":
            yield "saved_in_eval"


def _describe_hit(hit: Hit, tracked: Tracked) -> dict[str, Any]:
    write = hit.write
    where = {"cause": write.cause, "site": write.site, "seq": write.seq(tracked)} if write else {"cause": Cause.UNSEEN}
    return {"bumped": hit.bumped, "changed": hit.changed, **where}


def _first_of_each_kind(hits: list[Hit]) -> list[Hit]:
    kinds: dict[Any, Hit] = {}
    for hit in hits:
        kinds.setdefault((hit.write and hit.write.cause, hit.bumped, hit.changed), hit)
    return list(kinds.values())


def _identity(tracked: Tracked) -> dict[str, Any]:
    name = tracked.name
    return {"tensor_id": tracked.id, "model": name and name.model, "tensor": name and name.qualified}


def describe(stale: Stale, graph: Graph, more_facts: list[str]) -> dict[str, Any]:
    """A SAVE of shim/judge.h."""
    tracked, stamp = stale.tracked, stale.stamp
    return {
        **_identity(tracked),
        **stale.figures._asdict(),
        "saved_by": "batch_norm" if reads.batch_norm_mode(stale.node) else reads.op_of(stale.node),
        "read": reads.is_read(stale.node, stale.slot, graph[stale.node]),
        "recomputed": stale.slot == RECOMPUTED,
        "facts": [*_facts(stale), *more_facts],
        **({"saved": stamp.site, "forward": stamp.forward, "seq": stamp.seq} if stamp else {}),
        "writes": [_describe_hit(hit, tracked) for hit in _first_of_each_kind(stale.hits)],
    }


def _state_that_fits(error: Mismatch, ledger: Ledger) -> Iterator[tuple[Tracked, list[Hit]]]:
    """The parameters and buffers that, perhaps transposed, have the error's figures through recorded writes alone."""
    for tracked in ledger.registry:
        owner = tracked.owner()
        if owner is not None and owner._version == error.actual and sorted(owner.shape) == sorted(error.shape):
            hits = _hits_behind(error, tracked, None, ledger.history)
            if all(hit.write for hit in hits):
                yield tracked, hits


def describe_unfound(error: Mismatch, graph: Graph, ledger: Ledger) -> dict[str, Any]:
    """A SAVE for an error whose node shows no slots. Scripted code and C++ extensions have such nodes, and there the
    figures may still single out the write, or even the tensor."""
    save = {**error._asdict(), "read": True, "writes": [{"cause": Cause.UNSEEN, "bumped": True}]}
    is_opaque = any(type(node).__name__ == "CppFunction" for node in graph)
    fitting = list(_state_that_fits(error, ledger)) if is_opaque else []
    if len({hits[0].write for _, hits in fitting}) == 1:
        tracked, hits = fitting[0]
        save["writes"] = [_describe_hit(hit, tracked) for hit in _first_of_each_kind(hits)]
        save["facts"] = ["parameter" if tracked.name and tracked.name.is_parameter else "buffer"]
        if len(fitting) == 1:
            save.update(_identity(tracked))
    return save
