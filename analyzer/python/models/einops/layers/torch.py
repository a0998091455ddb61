"""einops as PyTorch layers."""

from typing import Any

from ...torch import nn
from .. import rearrange


class Rearrange(nn.Module):
    def forward(self, input: Any) -> Any:
        return rearrange(input)


class Reduce(Rearrange):
    pass
