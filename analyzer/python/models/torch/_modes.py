"""Grad mode and autocast, each a context manager and a decorator."""

from typing import Any

from .. import _gw
from ._common import Job, Scope


class GradMode(Scope):
    def __init__(self, on: Any) -> None:
        self.on = on

    def __enter__(self) -> None:
        self.before = _gw.grad_enabled()
        _gw.set_grad_enabled(self.on)

    def __exit__(self, *exception: Any) -> None:
        _gw.set_grad_enabled(self.before)

    def fresh(self) -> Any:
        return GradMode(self.on)


class set_grad_enabled(GradMode):
    """Takes effect at once, so that it also works as a statement."""

    def __init__(self, mode: Any) -> None:
        self.on = mode
        super().__enter__()

    def __enter__(self) -> None:
        _gw.set_grad_enabled(self.on)

    def __call__(self, function: Any) -> Any:
        _gw.set_grad_enabled(self.before)
        return super().__call__(function)


def no_grad(function: Any = None) -> Any:
    return GradMode(False) if function is None else GradMode(False)(function)


def enable_grad(function: Any = None) -> Any:
    return GradMode(True) if function is None else GradMode(True)(function)


def inference_mode(mode: Any = True) -> Any:
    return no_grad(mode) if _gw.is_known(mode) and callable(mode) else GradMode(not mode)


class autocast(Scope):
    def __init__(self, device_type: Any = None, dtype: Any = None, enabled: Any = True, cache_enabled: Any = None):
        self.enabled = enabled

    def __enter__(self) -> Any:
        self.before = Job.autocast
        Job.autocast = self.enabled
        return self

    def __exit__(self, *exception: Any) -> None:
        Job.autocast = self.before

    def fresh(self) -> Any:
        return autocast(enabled=self.enabled)
