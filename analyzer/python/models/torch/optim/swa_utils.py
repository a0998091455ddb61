"""Averages of a model's weights."""

from typing import Any

from ... import _gw
from .._common import Inert, data, nothing
from ..nn.modules.module import Module

SWALR = Inert
get_ema_multi_avg_fn = get_ema_avg_fn = get_swa_multi_avg_fn = get_swa_avg_fn = data
update_bn = nothing


class AveragedModel(Module):
    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        self.module = _gw.copy(model, True)
        self.register_buffer("n_averaged", _gw.tensor())

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update_parameters(self, model: Any) -> None:
        _gw.write(_gw.members_under(self, "parameter"))
