"""Mixed precision."""

from typing import Any

from .. import _gw
from ._common import data, nothing, same_function
from ._modes import autocast as autocast

custom_fwd = custom_bwd = same_function


class GradScaler:
    """Steps that are skipped for an overflow are not followed: all ranks skip the same ones."""

    unscale_ = update = load_state_dict = set_growth_factor = set_backoff_factor = set_growth_interval = nothing
    state_dict = get_scale = get_growth_factor = get_backoff_factor = get_growth_interval = data
    _scale = property(data)

    def __init__(self, *args: Any, enabled: Any = True, **kwargs: Any) -> None:
        self._enabled = enabled

    def is_enabled(self) -> Any:
        return self._enabled

    def scale(self, outputs: Any) -> Any:
        return outputs

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        return optimizer.step(*args, **kwargs)


# Its submodules have the same names.
grad_scaler = autocast_mode = _gw.import_module("torch.amp")
