"""Convolutions."""

from typing import Any

from .... import _gw
from ..._common import data
from .. import functional as F
from ._layer import Weighted


class _ConvNd(Weighted):
    _function: Any
    kernel_size = stride = padding = dilation = output_padding = _reversed_padding_repeated_twice = _gw.unknown()
    transposed = False

    def __init__(
        self,
        in_channels: Any,
        out_channels: Any,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: Any = 1,
        bias: Any = True,
        padding_mode: Any = "zeros",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.groups = groups
        self.padding_mode = padding_mode
        # A direct subclass passes `transposed`, `output_padding`, `groups`, `bias` and `padding_mode` in these places.
        if not hasattr(self, "_function"):
            self.groups = kwargs.get("groups", padding_mode)
            bias = args[0] if args else bias
            self.padding_mode = "zeros"
        self._make_parameters(True, bias)

    def _conv_forward(self, input: Any, weight: Any, bias: Any = None) -> Any:
        return self._function(input if self.padding_mode == "zeros" else F.pad(input), weight, bias)

    def forward(self, input: Any) -> Any:
        return self._conv_forward(input, self.weight, self.bias)


class _ConvTransposeNd(_ConvNd):
    transposed = True
    _output_padding = data

    def __init__(
        self,
        in_channels: Any,
        out_channels: Any,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: Any = 1,
        bias: Any = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, groups=groups, bias=bias)

    def forward(self, input: Any, output_size: Any = None) -> Any:
        return self._function(input, self.weight, self.bias)


class Conv1d(_ConvNd):
    _function = staticmethod(F.conv1d)


class Conv2d(_ConvNd):
    _function = staticmethod(F.conv2d)


class Conv3d(_ConvNd):
    _function = staticmethod(F.conv3d)


class ConvTranspose1d(_ConvTransposeNd):
    _function = staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_ConvTransposeNd):
    _function = staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_ConvTransposeNd):
    _function = staticmethod(F.conv_transpose3d)


class LazyConv2d(Conv2d):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(_gw.unknown(), *args, **kwargs)
