"""Starting the ranks. The function runs once, for all of them."""

from typing import Any

from .. import _gw
from ._common import Inert, nothing

set_sharing_strategy = set_start_method = freeze_support = nothing


def spawn(fn: Any, args: Any = (), *others: Any, **options: Any) -> Any:
    fn(_gw.rank(), *args)
    return Inert()


start_processes = spawn


def __getattr__(name: str) -> Any:
    return getattr(_gw.import_module("multiprocessing"), name)
