"""Checkpoints as modules."""

from typing import Any

from ..... import _gw
from ....nn.modules.module import Module
from ....utils.checkpoint import checkpoint


class CheckpointImpl:
    REENTRANT = "reentrant"
    NO_REENTRANT = "no_reentrant"


class CheckpointWrapper(Module):
    def __init__(self, module: Any, checkpoint_impl: Any = CheckpointImpl.NO_REENTRANT, **options: Any) -> None:
        self._checkpoint_wrapped_module = module
        self._is_reentrant = checkpoint_impl == CheckpointImpl.REENTRANT

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        def run(*inputs: Any) -> Any:
            return self._checkpoint_wrapped_module(*inputs, **kwargs)

        return checkpoint(run, *args, use_reentrant=self._is_reentrant)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._checkpoint_wrapped_module, name)


checkpoint_wrapper = CheckpointWrapper


def apply_activation_checkpointing(
    model: Any, checkpoint_wrapper_fn: Any = CheckpointWrapper, check_fn: Any = None, **options: Any
) -> None:
    for name, child in list(model.named_children()) if _gw.is_known(model) else []:
        apply_activation_checkpointing(child, checkpoint_wrapper_fn, check_fn)
        if check_fn is not None and check_fn(child):
            setattr(model, name, checkpoint_wrapper_fn(child))
