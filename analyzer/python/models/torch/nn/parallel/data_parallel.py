"""DataParallel, as it runs on one GPU."""

from typing import Any

from .... import _gw
from ..modules.module import Module


class DataParallel(Module):
    device_ids = output_device = dim = src_device_obj = _gw.unknown()

    def __init__(self, module: Any, *args: Any, **kwargs: Any) -> None:
        self.module = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)


def data_parallel(module: Any, inputs: Any, *args: Any, module_kwargs: Any = None, **kwargs: Any) -> Any:
    return module(*(inputs if _gw.is_known(inputs) and isinstance(inputs, tuple) else (inputs,)), **module_kwargs or {})
