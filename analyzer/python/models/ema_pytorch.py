"""A moving average of a model's weights."""

from typing import Any

from . import _gw
from .torch import nn


class EMA(nn.Module):
    def __init__(self, model: Any, ema_model: Any = None, *args: Any, **options: Any) -> None:
        self._models = [model]
        if options.get("include_online_model", True):
            self.online_model = model
        self.ema_model = (_gw.copy(model, True) if ema_model is None else ema_model).requires_grad_(False)
        self.register_buffer("initted", _gw.tensor())
        self.register_buffer("step", _gw.tensor())

    @property
    def model(self) -> Any:
        return self._models[0]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.ema_model(*args, **kwargs)

    def update(self) -> None:
        _gw.write(_gw.members_under(self.ema_model, "parameter"), bumps=False)

    copy_params_from_model_to_ema = update
    forward_eval = forward
