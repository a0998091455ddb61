"""torch_geometric.datasets gives only data."""

from typing import Any

from .. import _gw


def __getattr__(name: str) -> Any:
    return _gw.unknown()
