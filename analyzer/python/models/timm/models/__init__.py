"""timm's networks by name, each as a body and a head. What matters is which buffers a family has."""

from typing import Any

from ... import _gw
from ...torch import nn
from ...torch._common import data, nothing
from ...torch._summary import Classifier

list_models = safe_model_name = resume_checkpoint = is_model = data
load_checkpoint = load_pretrained = nothing

_registered: dict[str, Any] = {}
_HEADS_AFTER_BATCH_NORM = {
    "fc": ("resnet", "resnext", "wide_resnet", "seresne", "ecaresnet", "resnest", "res2ne", "inception_v3", "dla"),
    "classifier": ("efficientnet", "tf_efficientnet", "mobilenet", "tf_mobilenet", "densenet", "hrnet", "ghostnet"),
    "head": ("regnet", "rexnet", "repvgg", "csp", "tresnet", "levit", "mobilevit", "fastvit", "tiny_vit"),
}
_WITH_POSITION_INDEX = ("swin", "beit")
_WITHOUT_BUFFERS = ("vit_", "deit", "convnext", "mixer_", "resmlp", "gmlp", "cait", "pit_", "pvt_")


class _Network(Classifier):
    def __init__(self, head: str, norm_layer: Any, has_position_index: Any, options: Any) -> None:
        super().__init__(head, norm_layer, has_position_index)
        self._features_only = options.get("features_only", False)
        classes = options.get("num_classes")
        if self._features_only or (_gw.is_known(classes) and classes == 0):
            self.reset_classifier(0)

    def forward(self, x: Any) -> Any:
        return _gw.unknown_list(self.features(x)) if self._features_only else super().forward(x)

    def forward_features(self, x: Any) -> Any:
        return self.features(x)

    def forward_head(self, x: Any, pre_logits: Any = False) -> Any:
        return x.clone() if pre_logits else self.get_classifier()(x.clone())

    def get_classifier(self) -> Any:
        return getattr(self, self._head)

    def reset_classifier(self, num_classes: Any, *args: Any, **kwargs: Any) -> None:
        setattr(self, self._head, nn.Identity() if num_classes == 0 else nn.Linear(_gw.unknown(), num_classes))

    def no_weight_decay(self) -> Any:
        return set()


def register_model(fn: Any) -> Any:
    _registered[fn.__name__] = fn
    return fn


def create_model(model_name: Any, pretrained: Any = False, **options: Any) -> Any:
    if _gw.is_known(model_name):
        if model_name in _registered:
            return _registered[model_name](pretrained=pretrained, **{k: v for k, v in options.items() if v is not None})
        if model_name.startswith(_WITH_POSITION_INDEX + _WITHOUT_BUFFERS) and "relpos" not in model_name:
            return _Network("head", None, model_name.startswith(_WITH_POSITION_INDEX), options)
        for head, families in _HEADS_AFTER_BATCH_NORM.items():
            if model_name.startswith(families) and "_gn" not in model_name and "resnetv2" not in model_name:
                return _Network(head, options.get("norm_layer") or nn.BatchNorm2d, False, options)
    return _gw.unseen("timm.create_model")(model_name)


def model_parameters(model: Any, exclude_head: Any = False) -> Any:
    return model.parameters()


# Its submodules have the same names.
registry = _registry = _gw.import_module("timm.models")
