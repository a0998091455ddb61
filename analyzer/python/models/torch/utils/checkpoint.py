"""Activation checkpoints."""

from typing import Any

from ... import _gw
from ..autograd.graph import saved_tensors_hooks


def checkpoint(
    function: Any,
    *args: Any,
    use_reentrant: Any = None,
    preserve_rng_state: Any = True,
    context_fn: Any = None,
    determinism_check: Any = None,
    debug: Any = False,
    early_stop: Any = True,
    **kwargs: Any,
) -> Any:
    if use_reentrant is None or use_reentrant:
        return _gw.reentrant_checkpoint(function, args)
    with saved_tensors_hooks():
        return function(*args, **kwargs)


def checkpoint_sequential(functions: Any, segments: Any, input: Any, use_reentrant: Any = None, **options: Any) -> Any:
    """Taken as two segments, of which the last is not checkpointed."""
    layers = list(functions)

    def all_but_last(x: Any) -> Any:
        for layer in layers[:-1]:
            x = layer(x)
        return x

    return layers[-1](checkpoint(all_but_last, input, use_reentrant=use_reentrant))
