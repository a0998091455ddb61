"""Sizes for each dimension."""

from typing import Any

from .... import _gw
from ..._common import nothing

consume_prefix_in_state_dict_if_present = nothing


def _ntuple(n: int, name: str = "") -> Any:
    def parse(x: Any) -> Any:
        return x if not _gw.is_known(x) else tuple(x) if isinstance(x, (list, tuple)) else (x,) * n

    return parse


_single, _pair, _triple, _quadruple = _ntuple(1), _ntuple(2), _ntuple(3), _ntuple(4)
