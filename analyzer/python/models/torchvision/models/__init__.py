"""The classifiers. But for ResNets and VGGs, each is a body and a head."""

from typing import Any

from ... import _gw
from ...torch import nn
from ...torch._common import data
from ...torch._summary import Classifier
from .resnet import *  # noqa: F403
from .vgg import *  # noqa: F403

get_model_weights = get_weight = list_models = data


def _summary(head: str, norm: Any, indexed: bool = False, has_position_index: bool = False) -> Any:
    def build(*args: Any, norm_layer: Any = None, **options: Any) -> Any:
        return Classifier(head, norm_layer or norm, has_position_index, indexed)

    return build


densenet121 = densenet161 = densenet169 = densenet201 = _summary("classifier", nn.BatchNorm2d)
mobilenet_v2 = mobilenet_v3_small = mobilenet_v3_large = _summary("classifier", nn.BatchNorm2d, indexed=True)
efficientnet_b0 = efficientnet_b1 = efficientnet_b2 = efficientnet_b3 = efficientnet_b4 = mobilenet_v2
efficientnet_b5 = efficientnet_b6 = efficientnet_b7 = efficientnet_v2_s = efficientnet_v2_m = mobilenet_v2
efficientnet_v2_l = mnasnet0_5 = mnasnet0_75 = mnasnet1_0 = mnasnet1_3 = maxvit_t = mobilenet_v2
shufflenet_v2_x0_5 = shufflenet_v2_x1_0 = shufflenet_v2_x1_5 = shufflenet_v2_x2_0 = _summary("fc", nn.BatchNorm2d)
regnet_x_400mf = regnet_x_800mf = regnet_x_1_6gf = regnet_x_3_2gf = regnet_x_8gf = shufflenet_v2_x1_0
regnet_x_16gf = regnet_x_32gf = regnet_y_400mf = regnet_y_800mf = regnet_y_1_6gf = shufflenet_v2_x1_0
regnet_y_3_2gf = regnet_y_8gf = regnet_y_16gf = regnet_y_32gf = regnet_y_128gf = shufflenet_v2_x1_0
squeezenet1_0 = squeezenet1_1 = _summary("classifier", None, indexed=True)
convnext_tiny = convnext_small = convnext_base = convnext_large = squeezenet1_0
vit_b_16 = vit_b_32 = vit_l_16 = vit_l_32 = vit_h_14 = _summary("heads", None, indexed=True)
swin_t = swin_s = swin_b = swin_v2_t = swin_v2_s = swin_v2_b = _summary("head", None, has_position_index=True)


class Inception3(Classifier):
    _heads = 2

    def __init__(self, *args: Any, aux_logits: Any = True, **options: Any) -> None:
        super().__init__("fc", nn.BatchNorm2d)
        self.aux_logits = aux_logits

    def forward(self, x: Any) -> Any:
        logits = super().forward(x)
        return _Outputs(logits, self._heads) if self.training and self.aux_logits else logits


class GoogLeNet(Inception3):
    _heads = 3


class _Outputs:
    def __init__(self, logits: Any, count: int) -> None:
        self.logits = logits
        self.aux_logits = self.aux_logits1 = self.aux_logits2 = logits.clone()
        self.values = (logits, self.aux_logits, self.aux_logits)[:count]

    def __iter__(self) -> Any:
        return iter(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]


inception_v3 = Inception3


def googlenet(pretrained: Any = False, weights: Any = None, **options: Any) -> Any:
    return GoogLeNet(aux_logits=options.get("aux_logits", not (pretrained or weights)))


def get_model_builder(name: Any) -> Any:
    return getattr(_gw.import_module("torchvision.models"), name)


def get_model(name: Any, **options: Any) -> Any:
    return get_model_builder(name)(**options)


def __getattr__(name: str) -> Any:
    return _gw.unknown() if name.endswith("_Weights") else _gw.unseen("torchvision.models." + name)


# Its submodules have the same names.
densenet = mobilenet = mobilenetv2 = _gw.import_module("torchvision.models")
mobilenetv3 = efficientnet = inception = convnext = densenet
