"""What the models of PyTorch's parts share."""

from typing import Any

from .. import _gw

op: Any = _gw.op


class Job:
    """Global state, as class attributes."""

    autocast: Any = False
    has_process_group = False


def op_or_unseen(name: str) -> Any:
    return op(name) or _gw.unseen(name)


def computed(what: str, *inputs: Any) -> Any:
    """The result of ops that save only tensors of their own."""
    return _gw.compute(what, inputs, _gw.tensor())


def autocast_op(space: str, name: str) -> Any:
    """An op that autocast runs in half precision. It then saves copies, which no write can reach."""
    exact = op(f"{space}.{name}")

    def call(*args: Any, **kwargs: Any) -> Any:
        return computed(name, args, kwargs) if Job.autocast else exact(*args, **kwargs)

    return call


def nothing(*args: Any, **kwargs: Any) -> None:
    pass


def data(*args: Any, **kwargs: Any) -> Any:
    return _gw.unknown()


def new_tensor(*args: Any, requires_grad: Any = False, out: Any = None, **kwargs: Any) -> Any:
    if out is not None:
        _gw.write(out)
        return out
    tensor = _gw.tensor()
    if requires_grad:
        _gw.set_requires_grad(tensor, True)
    return tensor


def tensor_of(data: Any = None, *args: Any, requires_grad: Any = False, **kwargs: Any) -> Any:
    return new_tensor(requires_grad=True) if requires_grad else _gw.tensor_of(data)


def filled_with(number: int) -> Any:
    def make(*size: Any, requires_grad: Any = False, out: Any = None, **kwargs: Any) -> Any:
        if requires_grad or out is not None or not size:
            return new_tensor(requires_grad=requires_grad, out=out)
        return _gw.tensor_of(number, size)

    return make


def new_parameter() -> Any:
    return _gw.parameter(_gw.tensor(), True)


def same_function(function: Any = None, *args: Any, **kwargs: Any) -> Any:
    """A decorator, with or without options, that changes nothing about training."""
    return same_function if function is None or isinstance(function, (bool, str)) else function


class Inert:
    """An object that does nothing to training. Unlike an unknown, it is known not to be None."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()


class Scope:
    """A context manager that is also a decorator. This one does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: Any) -> None:
        pass

    def __call__(self, function: Any) -> Any:
        def scoped(*args: Any, **kwargs: Any) -> Any:
            with self.fresh():
                return function(*args, **kwargs)

        return scoped

    def fresh(self) -> Any:
        """A scope for one call of a decorated function, which may be recursive."""
        return self


class InertScope(Scope, Inert):
    pass
