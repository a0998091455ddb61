"""torch.linalg, which is all in the op table."""

from typing import Any

from ._common import op_or_unseen


def __getattr__(name: str) -> Any:
    return op_or_unseen("torch.linalg." + name)
