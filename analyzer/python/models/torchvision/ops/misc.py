"""Small layers."""

from typing import Any

from ... import _gw
from ...torch import nn
from ...torch.nn.functional import interpolate as interpolate

__all__ = ["MLP", "Conv2dNormActivation", "FrozenBatchNorm2d", "SqueezeExcitation"]


class FrozenBatchNorm2d(nn.Module):
    """It saves a scale that it derives from its buffers, and not the buffers."""

    def __init__(self, num_features: Any, eps: Any = 1e-5) -> None:
        self.eps = eps
        for name in ("weight", "bias", "running_mean", "running_var"):
            self.register_buffer(name, _gw.tensor())

    def forward(self, x: Any) -> Any:
        return x * _gw.tensor() + _gw.tensor()


class Conv2dNormActivation(nn.Sequential):
    def __init__(
        self,
        in_channels: Any,
        out_channels: Any,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = None,
        groups: Any = 1,
        norm_layer: Any = nn.BatchNorm2d,
        activation_layer: Any = nn.ReLU,
        dilation: Any = 1,
        inplace: Any = True,
        bias: Any = None,
    ) -> None:
        self.out_channels = out_channels
        self.append(
            nn.Conv2d(in_channels, out_channels, kernel_size, bias=norm_layer is None if bias is None else bias)
        )
        if norm_layer is not None:
            self.append(norm_layer(out_channels))
        if activation_layer is not None:
            self.append(activation_layer() if inplace is None else activation_layer(inplace=inplace))


class SqueezeExcitation(nn.Module):
    def __init__(self, input_channels: Any, squeeze_channels: Any, *args: Any, **kwargs: Any) -> None:
        self.fc1 = nn.Conv2d(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2d(squeeze_channels, input_channels, 1)

    def forward(self, input: Any) -> Any:
        return self.fc2(self.fc1(input.mean())).sigmoid() * input


class MLP(nn.Sequential):
    def __init__(self, in_channels: Any, hidden_channels: Any, norm_layer: Any = None, *args: Any, **kwargs: Any):
        self.append(nn.Linear(in_channels, _gw.unknown()))
        if norm_layer is not None:
            self.append(norm_layer(_gw.unknown()))
        self.append(nn.Linear(_gw.unknown(), _gw.unknown()))
