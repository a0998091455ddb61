"""VGG and AlexNet, layer for layer, since perceptual losses slice their features by number."""

from typing import Any

from ... import _gw
from ...torch import nn

model_urls = _gw.unknown()


def _layers(letters: str) -> Any:
    kinds: Any = {
        "c": lambda: nn.Conv2d(_gw.unknown(), _gw.unknown(), _gw.unknown()),
        "b": lambda: nn.BatchNorm2d(_gw.unknown()),
        "r": lambda: nn.ReLU(True),
        "p": nn.MaxPool2d,
        "l": lambda: nn.Linear(_gw.unknown(), _gw.unknown()),
        "d": nn.Dropout,
    }
    return nn.Sequential(*[kinds[letter]() for letter in letters])


class VGG(nn.Module):
    def __init__(self, features: Any, *args: Any, classifier: str = "lrdlrdl", **options: Any) -> None:
        self.features = features
        self.avgpool = nn.AdaptiveAvgPool2d()
        self.classifier = _layers(classifier)

    def forward(self, x: Any) -> Any:
        return self.classifier(self.avgpool(self.features(x)).flatten())


def _builder(unit: str, *stages: int) -> Any:
    def build(*args: Any, **options: Any) -> Any:
        return VGG(_layers("".join([unit * count + "p" for count in stages])))

    return build


def alexnet(*args: Any, **options: Any) -> Any:
    return VGG(_layers("crpcrpcrcrcrp"), classifier="dlrdlrl")


vgg11, vgg11_bn = _builder("cr", 1, 1, 2, 2, 2), _builder("cbr", 1, 1, 2, 2, 2)
vgg13, vgg13_bn = _builder("cr", 2, 2, 2, 2, 2), _builder("cbr", 2, 2, 2, 2, 2)
vgg16, vgg16_bn = _builder("cr", 2, 2, 3, 3, 3), _builder("cbr", 2, 2, 3, 3, 3)
vgg19, vgg19_bn = _builder("cr", 2, 2, 4, 4, 4), _builder("cbr", 2, 2, 4, 4, 4)
VGG16_Weights = VGG19_Weights = _gw.unknown()
