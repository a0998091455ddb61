"""Which nodes a backward will run, and which of their gradients it wants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .._internals import Node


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


def running_nodes(roots: Sequence[Any], inputs: Sequence[Any]) -> dict[Node, set[int]]:
    """The nodes from the roots down, each with the positions of the inputs whose gradients it must compute.
    With no `inputs`, every leaf gets a gradient."""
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
