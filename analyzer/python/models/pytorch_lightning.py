from typing import Any

from . import lightning

_flat = True


def __getattr__(name: str) -> Any:
    return getattr(lightning, name)
