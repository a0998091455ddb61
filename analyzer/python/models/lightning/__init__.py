"""`lightning`, `lightning.pytorch` and `lightning.fabric` are all this module, as are the older packages."""

from typing import Any

from .. import _gw, _launched
from .. import lightning as _this
from . import _cli
from ._fabric import Fabric as Fabric
from ._module import Callback as Callback
from ._module import LightningDataModule as LightningDataModule
from ._module import LightningModule as LightningModule
from ._strategy import DDPStrategy as DDPStrategy
from ._trainer import Trainer as Trainer

_flat = True
__version__ = _gw.unknown()
DDPPlugin = DDPSpawnStrategy = DDPStrategy

_SUBMODULE = (
    "^(pytorch|fabric|core|callbacks|loggers|strategies|plugins|utilities|rank_zero|distributed|seed|cli|trainer)$"
)


class _RankZeroOnly:
    rank = _gw.rank()

    def __call__(self, function: Any, default: Any = None) -> Any:
        return _launched.on_rank_zero(function, default)


rank_zero_only = _RankZeroOnly()


class _Callback(_launched.Record, Callback):
    """One of Lightning's own, which all ranks run alike."""


class _OtherStrategy:
    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass


def move_data_to_device(batch: Any, device: Any) -> Any:
    return batch


def __getattr__(name: str) -> Any:
    if _gw.matches(_SUBMODULE, name) is not None:
        return _this
    if name in ("LightningCLI", "LightningArgumentParser"):
        return getattr(_cli, name)
    if name.endswith("Strategy"):
        return _OtherStrategy
    if _gw.matches("Checkpoint$|Stopping$|Monitor$|ProgressBar$|Summary$|^Timer$|Writer$|Callback$", name) is not None:
        return _Callback
    return _gw.unknown()
