"""torch.sparse."""

from typing import Any

from ._common import computed, new_tensor

FloatTensor = new_tensor


def mm(mat1: Any, mat2: Any, *args: Any, **kwargs: Any) -> Any:
    return computed("sparse.mm", mat1, mat2)


def sum(input: Any, *args: Any, **kwargs: Any) -> Any:
    return computed("sparse.sum", input)
