from typing import Any

from .. import _gw
from ..torch import distributed

get_time_str = _gw.unknown()


def init_dist(launcher: Any, backend: Any = "nccl", **options: Any) -> None:
    distributed.init_process_group()


def get_dist_info() -> Any:
    return (_gw.rank(), _gw.world_size()) if distributed.is_initialized() else (0, 1)


def master_only(function: Any) -> Any:
    def on_first_rank(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords) if get_dist_info()[0] == 0 else None

    return on_first_rank
