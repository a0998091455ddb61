"""Measures how wrong a stale save makes its node's gradients.

The node is called with the gradients that backward is about to give it: once with every save as it was, and once for
each stale save with that one as it is now. For `y = x.exp(); y *= 2` the two results are `g * y` and `2 * g * y`, so
the error is 1, or 100%. Of a node's several gradients the worst counts.

A backward that the job wrote itself is never called, because it may do anything.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from typing import Any

import torch

from .._internals import Node, Tensor
from .graph import is_custom
from .log import Log, Save

# They show no slots, but run only PyTorch's own formulas.
_OPAQUE = ("CopySlices", "DifferentiableGraphBackward")


def is_opaque(node: Node) -> bool:
    kind = type(node).__name__
    return kind == "CopySlices" or (kind == "CppFunction" and node.name().endswith(_OPAQUE))


def _numbers(gradient: Tensor) -> Tensor:
    gradient = gradient.to_local() if hasattr(gradient, "to_local") else gradient
    gradient = gradient if gradient.layout is torch.strided else gradient.to_dense()
    return gradient.float() if gradient.element_size() < 4 else gradient


def _relative_error(true: Tensor, found: Tensor) -> Tensor:
    true, found = _numbers(true), _numbers(found)
    is_same = (true == found) | (true.isnan() & found.isnan())
    difference = (found - true).masked_fill(is_same, 0).norm()
    size = true.masked_fill(~true.isfinite(), 0).norm()
    size = torch.where(size > 0, size, difference)  # a gradient that should be zero is wholly wrong
    return (difference / size).masked_fill(difference == 0, 0).float()


def _worst_error(true: Any, found: Any, wanted: Collection[int]) -> Tensor:
    true, found = (each if isinstance(each, tuple) else (each,) for each in (true, found))
    errors = [_relative_error(true[index], found[index]) for index in wanted if true[index] is not None]
    return (
        torch.stack([error.to(errors[0].device) for error in errors]).max() if errors else torch.zeros((), device="cpu")
    )


def measure(log: Log, node: Node, gradients: Sequence[Any], wanted: Collection[int]) -> dict[Save, Tensor]:
    """The error that each of the node's stale saves causes. One that cannot be measured is left out."""
    errors: dict[Save, Tensor] = {}
    if is_custom(node):
        return errors
    call = functools.partial(node, *gradients)
    try:
        with torch.no_grad():
            true, stale = log.rehearse(call, None)
            for save in dict.fromkeys(stale):
                if save.can_be_rehearsed():
                    errors[save] = _worst_error(true, log.rehearse(call, save)[0], wanted)
            if any(error.device.type != "cpu" for error in errors.values()):  # some kernels add in a random order
                noise = _worst_error(true, log.rehearse(call, None)[0], wanted)
                errors = {save: error.masked_fill(error <= 4 * noise, 0) for save, error in errors.items()}
    except (RuntimeError, TypeError, IndexError):  # the real backward will say so, if it is more than our trial's fault
        return {}
    return errors


def find_unread(log: Log, node: Node, wanted: Collection[int]) -> list[Save]:
    """For a node that backward has not reached: the stale saves that make no difference to random gradients."""
    if is_custom(node):
        return []
    generator = torch.Generator()
    try:
        zeros = log.zero_gradients_for(node)
        gradients = [torch.randn(zero.shape, generator=generator, device="cpu").to(zero) for zero in zeros]
    except (RuntimeError, AttributeError):  # an output that has no gradient
        return []
    return [save for save, error in measure(log, node, gradients, wanted).items() if error.item() == 0]
