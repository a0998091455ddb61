"""ResNets, layer for layer, since users take them apart."""

from typing import Any

from ... import _gw
from ...torch import nn

model_urls = _gw.unknown()


def conv3x3(in_planes: Any, out_planes: Any, *args: Any, **kwargs: Any) -> Any:
    return nn.Conv2d(in_planes, out_planes, _gw.unknown(), bias=False)


conv1x1 = conv3x3


class _Residual(nn.Module):
    _depth: int
    expansion: int

    def __init__(
        self,
        inplanes: Any,
        planes: Any,
        stride: Any = 1,
        downsample: Any = None,
        groups: Any = 1,
        base_width: Any = 64,
        dilation: Any = 1,
        norm_layer: Any = None,
    ) -> None:
        for i in range(1, self._depth + 1):
            setattr(self, f"conv{i}", conv3x3(planes, planes))
            setattr(self, f"bn{i}", (norm_layer or nn.BatchNorm2d)(planes))
        self.relu = nn.ReLU(True)
        self.downsample = downsample
        self.stride = stride

    def forward(self, x: Any) -> Any:
        y = x
        for i in range(1, self._depth + 1):
            y = getattr(self, f"bn{i}")(getattr(self, f"conv{i}")(y if i == 1 else self.relu(y)))
        return self.relu(y.add_(x if self.downsample is None else self.downsample(x)))


class BasicBlock(_Residual):
    _depth = 2
    expansion = 1


class Bottleneck(_Residual):
    _depth = 3
    expansion = 4


class ResNet(nn.Module):
    layer1: Any
    layer2: Any
    layer3: Any
    layer4: Any
    inplanes: Any = 64
    dilation = groups = base_width = _gw.unknown()

    def __init__(self, block: Any, layers: Any, num_classes: Any = 1000, *args: Any, **options: Any) -> None:
        self._norm_layer = options.get("norm_layer") or nn.BatchNorm2d
        self.conv1 = conv3x3(3, 64)
        self.bn1 = self._norm_layer(64)
        self.relu = nn.ReLU(True)
        self.maxpool = nn.MaxPool2d()
        for i in range(4):
            setattr(self, f"layer{i + 1}", self._make_layer(block, 64 * 2**i, layers[i], 2 if i else 1))
        self.avgpool = nn.AdaptiveAvgPool2d()
        self.fc = nn.Linear(self.inplanes, num_classes)

    def _make_layer(self, block: Any, planes: Any, blocks: Any, stride: Any = 1, dilate: Any = False) -> Any:
        norm, width = self._norm_layer, planes * block.expansion
        keeps_shape = stride == 1 and self.inplanes == width
        shortcut = None if keeps_shape else nn.Sequential(conv1x1(self.inplanes, width), norm(width))
        layer = nn.Sequential(block(self.inplanes, planes, stride, shortcut, norm_layer=norm))
        self.inplanes = width
        for _ in range(blocks - 1 if _gw.is_known(blocks) else 1):
            layer.append(block(width, planes, norm_layer=norm))
        return layer

    def _forward_impl(self, x: Any) -> Any:
        stem = (self.conv1, self.bn1, self.relu, self.maxpool)
        for part in (*stem, self.layer1, self.layer2, self.layer3, self.layer4, self.avgpool):
            x = part(x)
        return self.fc(x.flatten())

    def forward(self, x: Any) -> Any:
        return self._forward_impl(x)


def _builder(block: Any, *layers: int) -> Any:
    def build(*args: Any, num_classes: Any = 1000, **options: Any) -> Any:
        return ResNet(block, layers, num_classes, **options)

    return build


resnet18 = _builder(BasicBlock, 2, 2, 2, 2)
resnet34 = _builder(BasicBlock, 3, 4, 6, 3)
resnet50 = resnext50_32x4d = wide_resnet50_2 = _builder(Bottleneck, 3, 4, 6, 3)
resnet101 = resnext101_32x8d = resnext101_64x4d = wide_resnet101_2 = _builder(Bottleneck, 3, 4, 23, 3)
resnet152 = _builder(Bottleneck, 3, 8, 36, 3)
ResNet18_Weights = ResNet34_Weights = ResNet50_Weights = ResNet101_Weights = ResNet152_Weights = _gw.unknown()
