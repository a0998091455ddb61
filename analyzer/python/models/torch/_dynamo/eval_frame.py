"""What torch.compile makes of a module."""

from typing import Any

from ..nn.modules.module import Module


class OptimizedModule(Module):
    def __init__(self, mod: Any) -> None:
        super().__setattr__("_orig_mod", mod)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._orig_mod, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._orig_mod, name, value)

    @property
    def training(self) -> Any:
        return self._orig_mod.training

    def train(self, mode: Any = True) -> Any:
        self._orig_mod.train(mode)
        return self

    def _add_hook(self, hook: Any, prepend: Any) -> Any:
        return self._orig_mod._add_hook(hook, prepend)
