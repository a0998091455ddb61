"""Graph layers."""

from typing import Any

from ... import _gw
from ...torch import nn
from ...torch._common import computed, new_parameter
from ...torch._summary import pure
from .conv import *  # noqa: F403

Linear = nn.Linear
global_mean_pool = global_add_pool = global_max_pool = pure("global_pool")


class BatchNorm(nn.Module):
    def __init__(self, in_channels: Any, *args: Any, **options: Any) -> None:
        self.module = nn.BatchNorm1d(in_channels, *args, **options)

    def forward(self, x: Any) -> Any:
        return self.module(x)


class TopKPooling(nn.Module):
    def __init__(self, *args: Any, **options: Any) -> None:
        self.weight = new_parameter()

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        score = computed("topk_pooling", x * self.weight)
        return score.clone(), _gw.tensor(), _gw.unknown(), _gw.tensor(), _gw.tensor(), score
