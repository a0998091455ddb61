"""Segmentation networks. All but the transformers' encoders have batch norm."""

from typing import Any

from .. import _gw
from ..torch import nn
from ..torch._summary import Body


class Unet(nn.Module):
    def __init__(self, encoder_name: Any = "resnet34", *args: Any, **options: Any) -> None:
        is_convolutional = _gw.is_known(encoder_name) and not encoder_name.startswith(("mit_", "tu-", "vgg"))
        self.encoder = Body(nn.BatchNorm2d if is_convolutional else None)
        self.decoder = Body()
        self.segmentation_head = nn.Sequential(nn.Conv2d(_gw.unknown(), _gw.unknown(), 1))
        self._classifies = options.get("aux_params") is not None

    def forward(self, x: Any) -> Any:
        masks = self.segmentation_head(self.decoder(self.encoder(x)))
        return (masks, masks.clone()) if self._classifies else masks


UnetPlusPlus = FPN = PSPNet = DeepLabV3 = DeepLabV3Plus = Linknet = MAnet = PAN = UPerNet = Segformer = Unet
