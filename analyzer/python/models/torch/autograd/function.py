"""Custom Functions. Their backward is not run: it is taken to read all that forward saved."""

from typing import Any

from ... import _gw
from .._common import nothing, same_function
from .._modes import no_grad
from .._tensor import Tensor

once_differentiable = same_function


class FunctionCtx:
    saved_tensors: Any = ()
    dirty: Any = ()
    constant: Any = ()
    set_materialize_grads = save_for_forward = nothing

    def __init__(self, inputs: Any) -> None:
        self.needs_input_grad = tuple([_gw.is_known(x) and isinstance(x, Tensor) and x.requires_grad for x in inputs])

    def save_for_backward(self, *tensors: Any) -> None:
        self.saved_tensors = tensors

    def mark_dirty(self, *tensors: Any) -> None:
        self.dirty = tensors

    def mark_non_differentiable(self, *tensors: Any) -> None:
        self.constant = (*self.constant, *tensors)


class Function:
    forward: Any
    setup_context: Any = None

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        ctx = FunctionCtx(args)
        with no_grad():
            if cls.setup_context is None:
                outputs = cls.forward(ctx, *args, **kwargs)
            else:
                outputs = cls.forward(*args, **kwargs)
                cls.setup_context(ctx, args, outputs)
        _gw.write(ctx.dirty)
        attached = _gw.attach(cls.__name__, outputs, args, ctx.saved_tensors)
        if ctx.constant and isinstance(outputs, tuple):
            return tuple(
                [new.detach() if any([old is c for c in ctx.constant]) else new for old, new in zip(outputs, attached)]
            )
        return attached


InplaceFunction = Function
