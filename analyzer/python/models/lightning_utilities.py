from typing import Any

from . import _gw, lightning

_flat = True


def __getattr__(name: str) -> Any:
    if name in ("core", "rank_zero", "rank_zero_only"):
        return getattr(lightning, name)
    return _gw.unseen("lightning_utilities." + name) if name.startswith("apply_to") else _gw.unknown()
