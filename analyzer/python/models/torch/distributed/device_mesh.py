"""Device meshes."""

from typing import Any

from .._common import Inert
from . import init_process_group

DeviceMesh = Inert


def init_device_mesh(*args: Any, **kwargs: Any) -> Any:
    init_process_group()
    return Inert()
