"""torch.fft."""

from typing import Any

from ._common import new_tensor, op_or_unseen

fftfreq = rfftfreq = new_tensor


def __getattr__(name: str) -> Any:
    return op_or_unseen("torch.fft." + name)
