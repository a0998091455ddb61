"""What torch.compile makes of a module."""

from typing import Any

from ..nn.modules.module import Module


class OptimizedModule(Module):
    def __init__(self, mod: Any) -> None:
        self._orig_mod = mod

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._orig_mod, name)

    @property
    def require_backward_grad_sync(self) -> Any:
        return self._orig_mod.require_backward_grad_sync

    @require_backward_grad_sync.setter
    def require_backward_grad_sync(self, on: Any) -> None:
        self._orig_mod.require_backward_grad_sync = on
