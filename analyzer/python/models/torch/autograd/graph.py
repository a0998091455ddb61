"""Hooks on saved tensors. What they keep is up to them, and PyTorch checks no version of it."""

from typing import Any

from ... import _gw
from .._common import Scope


class saved_tensors_hooks(Scope):
    def __enter__(self) -> None:
        self.before = _gw.set_saving(False)

    def __exit__(self, *exception: Any) -> None:
        _gw.set_saving(self.before)


save_on_cpu = allow_mutation_on_saved_tensors = saved_tensors_hooks


def increment_version(tensor: Any) -> None:
    _gw.write(tensor)
