"""EfficientNet."""

from typing import Any

from . import _gw
from .torch import nn
from .torch._summary import Classifier


class EfficientNet(Classifier):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__("_fc", nn.BatchNorm2d)

    @classmethod
    def from_name(cls, *args: Any, **options: Any) -> Any:
        return cls()

    from_pretrained = from_name

    def extract_features(self, inputs: Any) -> Any:
        return self.features(inputs)

    def __getattr__(self, name: str) -> Any:
        parts = ("_conv_stem", "_bn0", "_blocks", "_conv_head", "_bn1", "_swish", "_avg_pooling", "_dropout")
        return (
            self.features if name in parts else _gw.unknown() if name == "_global_params" else super().__getattr__(name)
        )
