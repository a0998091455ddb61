"""Settings of the CUDA kernels."""

from typing import Any

from ... import _gw
from .._common import Scope

sdp_kernel = Scope


def __getattr__(name: str) -> Any:
    return _gw.unknown()
