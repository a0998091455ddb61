"""Pooling."""

from typing import Any

from .... import _gw
from ..._common import op
from ._layer import Stateless


class Pool(Stateless):
    kernel_size = stride = padding = dilation = ceil_mode = output_size = _gw.unknown()


class MaxPool(Pool):
    def __init__(self, *args: Any, return_indices: Any = False, **kwargs: Any) -> None:
        self.return_indices = return_indices

    def forward(self, input: Any) -> Any:
        output = op(self._op)(input)
        return (output, _gw.tensor()) if self.return_indices else output


class AvgPool1d(Pool):
    _op = "F.avg_pool1d"


class AvgPool2d(Pool):
    _op = "F.avg_pool2d"


class AvgPool3d(Pool):
    _op = "F.avg_pool3d"


class AdaptiveAvgPool1d(Pool):
    _op = "F.adaptive_avg_pool1d"


class AdaptiveAvgPool2d(Pool):
    _op = "F.adaptive_avg_pool2d"


class AdaptiveAvgPool3d(Pool):
    _op = "F.adaptive_avg_pool3d"


class LPPool1d(Pool):
    _op = "F.lp_pool1d"


class LPPool2d(Pool):
    _op = "F.lp_pool2d"


class LPPool3d(Pool):
    _op = "F.lp_pool3d"


class MaxUnpool1d(Pool):
    _op = "F.max_unpool1d"


class MaxUnpool2d(Pool):
    _op = "F.max_unpool2d"


class MaxUnpool3d(Pool):
    _op = "F.max_unpool3d"


class MaxPool1d(MaxPool):
    _op = "F.max_pool1d"


class MaxPool2d(MaxPool):
    _op = "F.max_pool2d"


class MaxPool3d(MaxPool):
    _op = "F.max_pool3d"


class AdaptiveMaxPool1d(MaxPool):
    _op = "F.adaptive_max_pool1d"


class AdaptiveMaxPool2d(MaxPool):
    _op = "F.adaptive_max_pool2d"


class AdaptiveMaxPool3d(MaxPool):
    _op = "F.adaptive_max_pool3d"
