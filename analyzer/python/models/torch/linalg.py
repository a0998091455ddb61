"""torch.linalg."""

from typing import Any

from ._common import computed, op_or_unseen


def solve_triangular(A: Any, B: Any, **options: Any) -> Any:
    return computed("solve_triangular", A, B)


def __getattr__(name: str) -> Any:
    return op_or_unseen("torch.linalg." + name)
