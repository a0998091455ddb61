"""The choice of an attention kernel."""

from ... import _gw
from .._common import Scope

SDPBackend = _gw.unknown()
sdpa_kernel = Scope
