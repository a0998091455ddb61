"""The few settings of PyTorch's core that scripts touch."""

from typing import Any

from .. import _gw
from ._common import nothing


def __getattr__(name: str) -> Any:
    is_idle = name.startswith(("_jit_set_", "_jit_override_")) or name in ("_get_tracing_state", "_log_api_usage_once")
    return nothing if is_idle else _gw.unseen("torch._C." + name)
