"""Which nodes a backward will run, and which of their gradients it wants, and the slots in which they keep tensors."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import torch

from .._internals import Node

Graph = dict[Node, set[int]]  # from the roots down, each node with the inputs whose gradients it must compute

RAW_PREFIX = "_raw_saved_"


def is_custom(node: Node) -> bool:
    return isinstance(node, torch.autograd.function.FunctionCtx)


@functools.lru_cache(maxsize=1024)
def _slots_of_class(kind: type) -> tuple[str, ...]:
    if getattr(getattr(kind, "_forward_cls", None), "clear_saved_tensors_on_access", False):
        return ()
    return tuple(name[len(RAW_PREFIX) :] for name in dir(kind) if name.startswith(RAW_PREFIX))


def slots_of(node: Node) -> tuple[str, ...]:
    """A slot holds one tensor or a list. A custom Function has the one slot "tensors"."""
    kind: type = type(node)
    return _slots_of_class(kind)


def unpack_slot(node: Node, slot: str) -> Any:
    """None if the slot was freed."""
    with contextlib.suppress(RuntimeError):
        return getattr(node, "saved_tensors" if is_custom(node) else "_saved_" + slot)
    return None


def _node_of(value: Any) -> Node | None:
    """A backward starts and ends at tensors, or at gradient edges."""
    return value.grad_fn if isinstance(value, torch.Tensor) else getattr(value, "node", None)


def _edges_below(roots: Sequence[Any]) -> dict[Node, list[Node | None]]:
    """Every node's inputs, with each node after all of its inputs, and earlier operands before later ones."""
    edges: dict[Node, list[Node | None]] = {}
    opened: dict[Node, list[Node | None]] = {}
    stack = [node for node in map(_node_of, reversed(roots)) if node is not None]
    while stack:
        node = stack[-1]
        if node in opened:
            edges.setdefault(stack.pop(), opened[node])
        else:
            inputs = opened[node] = [edge[0] for edge in node.next_functions]
            stack.extend(child for child in reversed(inputs) if child is not None and child not in opened)
    return edges


def running_nodes(roots: Sequence[Any], inputs: Sequence[Any]) -> Graph:
    """With no `inputs`, every leaf gets a gradient."""
    target_nodes = set(map(_node_of, inputs))
    target_leaves = set(map(id, inputs))
    wanted: dict[Node, set[int]] = {}

    def needs_gradient(node: Node) -> bool:
        is_target_leaf = type(node).__name__ == "AccumulateGrad" and id(node.variable) in target_leaves
        return is_target_leaf or node in wanted or node in target_nodes

    for node, children in _edges_below(roots).items():
        positions = {
            position
            for position, child in enumerate(children)
            if child is not None and (not inputs or needs_gradient(child))
        }
        if positions:
            wanted[node] = positions
    return dict(reversed(wanted.items()))
