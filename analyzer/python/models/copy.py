from typing import Any

from . import _gw


def copy(value: Any) -> Any:
    return _gw.copy(value, False)


def deepcopy(value: Any, memo: Any = None) -> Any:
    return _gw.copy(value, True)
