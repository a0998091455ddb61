"""Mixed precision, under its older names."""

from typing import Any

from ... import _gw
from .. import _modes
from ..amp import GradScaler as GradScaler
from ..amp import custom_bwd as custom_bwd
from ..amp import custom_fwd as custom_fwd


def autocast(enabled: Any = True, dtype: Any = None, cache_enabled: Any = True) -> Any:
    return _modes.autocast("cuda", dtype, enabled)


# Its submodules have the same names.
grad_scaler = autocast_mode = _gw.import_module("torch.cuda.amp")
