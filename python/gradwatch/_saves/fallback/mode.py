"""The function mode through which the Python log sees calls."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import overrides

from ..._internals import is_compiling
from ..._observing import Guard, Observation


class Mode(overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, guard: Guard, observer: Callable[..., Observation]) -> None:
        self._guard, self._observer = guard, observer

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if is_compiling() or not self._guard.is_on or getattr(func, "__name__", "") in ("__get__", "backward", "grad"):
            return func(*args, **kwargs)
        return self._guard.call(func, args, kwargs, self._observer(func, args, kwargs))

    def switch(self, is_on: bool) -> None:
        """The job may be inside modes of its own, which it will pop, so ours goes beneath them. Only the default
        device's stays lower, as it requires."""
        stack = [overrides._pop_mode() for _ in overrides._get_current_function_mode_stack()][::-1]
        stack = [mode for mode in stack if mode is not self]
        if is_on:
            default_device = getattr(getattr(torch, "_GLOBAL_DEVICE_CONTEXT", None), "device_context", None)
            stack.insert(1 if stack and stack[0] is default_device else 0, self)
        for mode in stack:
            overrides._push_mode(mode)
