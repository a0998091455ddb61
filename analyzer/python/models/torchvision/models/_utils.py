"""Taking features from inside a network."""

from typing import Any

from ... import _gw
from ...torch import nn
from ...torch._summary import Body, Classifier


class IntermediateLayerGetter(nn.ModuleDict):
    def __init__(self, model: Any, return_layers: Any) -> None:
        self.return_layers = return_layers
        self._is_summary = not _gw.is_known(model) or isinstance(model, (Body, Classifier))
        if self._is_summary:
            self["body"] = model.features if _gw.is_known(model) and isinstance(model, Classifier) else model
            return
        children = list(model.named_children())
        last = max([i for i, (name, _) in enumerate(children) if name in return_layers])
        self.update(children[: last + 1])

    def forward(self, x: Any) -> Any:
        if self._is_summary:
            return {key: self["body"](x) for key in self.return_layers.values()}
        features = {}
        for name, layer in self.items():
            x = layer(x)
            if name in self.return_layers:
                features[self.return_layers[name]] = x
        return features
