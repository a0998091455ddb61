"""Which saved tensors a node's backward really reads. No hook tells, so this follows PyTorch's derivative formulas.

A saved tensor that is not listed here counts as read. The tests check the table by spoiling saved tensors.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping

from .._internals import Node

# For each saved tensor of an op: the positions of the inputs whose gradients depend on it.
_Table = Mapping[str, tuple[int, ...]]

_NEVER: tuple[int, ...] = ()
_PRODUCT = {"self": (1,), "other": (0,), "mat2": (0,), "vec": (0,), "tensor": (0,)}
_ADDED_PRODUCT = {
    **dict.fromkeys(("mat1", "mat", "batch1", "vec1", "tensor1"), (2,)),
    **dict.fromkeys(("mat2", "vec", "batch2", "vec2", "tensor2"), (1,)),
}
_LAYER = {"input": (1,), "self": (1,), "weight": (0,)}
_NORM = {"input": (0, 1), "weight": (0,), "bias": _NEVER}
_EVAL_BATCH_NORM = {"input": (1,), "weight": (0,), "running_mean": (1,), "running_var": (0, 1)}
_TRAIN_BATCH_NORM = {**_NORM, "running_mean": _NEVER, "running_var": _NEVER}
_STATISTICS_UNREAD = {"running_mean": _NEVER, "running_var": _NEVER}

_READ_FOR: dict[str, _Table] = {
    **dict.fromkeys(("mul", "mm", "bmm", "mv", "dot"), _PRODUCT),
    **dict.fromkeys(("addmm", "addmv", "addbmm", "baddbmm", "addr", "addcmul"), _ADDED_PRODUCT),
    **dict.fromkeys(("convolution", "linear"), _LAYER),
    **dict.fromkeys(("native_layer_norm", "native_group_norm"), _NORM),
    "div": {"self": (1,)},
    "addcdiv": {"tensor1": (2,), "tensor2": (1, 2)},
}

# These keep their input only for its shape.
_SHAPE_ONLY = re.compile(
    r"(adaptive_|fractional_)?(avg|max)_pool\dd(_with_indices)?|(reflection|replication)_pad\dd|nll_loss(2d)?|gather|take"
)


@functools.cache
def _op_of_class(name: str) -> str:
    words = re.sub(r"Backward\d*$", "", name)
    return re.sub(r"(?<=[a-zD])(?=[A-Z])", "_", words).lower()


def op_of(node: Node) -> str:
    """The name of the op that made the node: native_batch_norm for a NativeBatchNormBackward0."""
    return _op_of_class(type(node).__name__)


def batch_norm_mode(node: Node) -> str | None:
    """For a node of batch norm or of its second derivative, "train" or "eval"."""
    op = op_of(node)
    if "batch_norm" not in op or not hasattr(node, "_raw_saved_running_mean"):
        return None
    is_training = getattr(node, "_saved_training", getattr(node, "_saved_train", "_no_" not in op))
    return "train" if is_training else "eval"


def _table_of(node: Node) -> _Table:
    op, mode = op_of(node), batch_norm_mode(node)
    if mode is None:
        return {"self": _NEVER} if _SHAPE_ONLY.fullmatch(op) else _READ_FOR.get(op, {})
    if op.endswith("_backward"):
        return _STATISTICS_UNREAD if mode == "train" else {}
    return _TRAIN_BATCH_NORM if mode == "train" else _EVAL_BATCH_NORM


def is_read(node: Node, slot: str, wanted: Collection[int] = range(8)) -> bool:
    """Whether the gradients of the inputs at the `wanted` positions depend on the saved tensor."""
    positions = _table_of(node).get(slot)
    return positions is None or any(position in wanted for position in positions)
