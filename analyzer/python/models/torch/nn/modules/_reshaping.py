"""Layers that move elements about."""

from .... import _gw
from ._layer import Stateless


class Reshaping(Stateless):
    size = scale_factor = mode = align_corners = padding = kernel_size = stride = _gw.unknown()


class Flatten(Reshaping):
    _op = "torch.flatten"


class Unflatten(Reshaping):
    _op = "torch.unflatten"


class Upsample(Reshaping):
    _op = "F.interpolate"


class UpsamplingNearest2d(Reshaping):
    _op = "F.interpolate"


class UpsamplingBilinear2d(Reshaping):
    _op = "F.interpolate"


class PixelShuffle(Reshaping):
    _op = "F.pixel_shuffle"


class PixelUnshuffle(Reshaping):
    _op = "F.pixel_unshuffle"


class ChannelShuffle(Reshaping):
    _op = "F.pixel_shuffle"


class Fold(Reshaping):
    _op = "F.fold"


class Unfold(Reshaping):
    _op = "F.unfold"


class Pad(Reshaping):
    _op = "F.pad"


ZeroPad1d = ZeroPad2d = ZeroPad3d = ConstantPad1d = ConstantPad2d = ConstantPad3d = Pad
ReflectionPad1d = ReflectionPad2d = ReflectionPad3d = ReplicationPad1d = ReplicationPad2d = ReplicationPad3d = Pad
CircularPad1d = CircularPad2d = CircularPad3d = Pad
