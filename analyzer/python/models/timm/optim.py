"""Optimizers by name."""

from typing import Any

from .. import _gw
from ..torch import nn, optim


def param_groups_weight_decay(model: Any, *args: Any, **kwargs: Any) -> Any:
    return [{"params": list(model.parameters())}]


add_weight_decay = param_groups_layer_decay = param_groups_weight_decay


def create_optimizer_v2(model_or_params: Any, *args: Any, **kwargs: Any) -> Any:
    is_model = not _gw.is_known(model_or_params) or isinstance(model_or_params, nn.Module)
    return optim.AdamW(model_or_params.parameters() if is_model else model_or_params)


def create_optimizer(args: Any, model: Any, *others: Any, **kwargs: Any) -> Any:
    return create_optimizer_v2(model)


def optimizer_kwargs(cfg: Any) -> Any:
    return {}


# Its submodules have the same names.
optim_factory = _gw.import_module("timm.optim")
