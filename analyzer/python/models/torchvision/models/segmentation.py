"""The segmentation networks, all of which have batch norm."""

from typing import Any

from ... import _gw
from ...torch import nn
from ...torch._summary import Body, Head


class _Segmenter(nn.Module):
    def __init__(self, *args: Any, **options: Any) -> None:
        self.backbone = Body(nn.BatchNorm2d)
        self.classifier = Head(nn.Conv2d(_gw.unknown(), _gw.unknown(), 1))
        self.aux_classifier = None

    def forward(self, x: Any) -> Any:
        out = self.classifier(self.backbone(x))
        return {"out": out, "aux": out.clone()}


fcn_resnet50 = fcn_resnet101 = deeplabv3_resnet50 = deeplabv3_resnet101 = _Segmenter
deeplabv3_mobilenet_v3_large = lraspp_mobilenet_v3_large = _Segmenter
