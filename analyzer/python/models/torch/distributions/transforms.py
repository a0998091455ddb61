"""Transforms of distributions."""

from typing import Any

from .._common import computed

__all__ = ["AffineTransform", "ComposeTransform", "ExpTransform", "SigmoidTransform", "TanhTransform", "Transform"]


class Transform:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __call__(self, x: Any, *others: Any) -> Any:
        return computed("transform", x, others)

    inv = log_abs_det_jacobian = __call__


AffineTransform = ComposeTransform = ExpTransform = SigmoidTransform = TanhTransform = Transform
