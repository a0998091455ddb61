"""What the libraries that run a job share: its process group, its wrappers, and collectives on nested data."""

from typing import Any

from . import _gw, torch
from .torch._common import data
from .torch._dynamo.eval_frame import OptimizedModule


def start() -> None:
    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group()


def is_a(value: Any, kind: Any) -> bool:
    return _gw.is_known(value) and isinstance(value, kind)


def wrap(model: Any, **options: Any) -> Any:
    """DDP refuses a model that has nothing to train."""
    if _gw.is_known(model) and not any(parameter.requires_grad for parameter in model.parameters()):
        return model
    return torch.nn.parallel.DistributedDataParallel(model, **options)


def unwrap(model: Any, *arguments: Any, **options: Any) -> Any:
    if is_a(model, OptimizedModule):
        return unwrap(model._orig_mod)
    wrappers = (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)
    return unwrap(model.module) if is_a(model, wrappers) else model


def _received(value: Any) -> Any:
    if is_a(value, dict):
        return {key: _received(item) for key, item in value.items()}
    if is_a(value, (list, tuple)):
        return [_received(item) for item in value]
    return _gw.tensor() if is_a(value, torch.Tensor) else _gw.unknown()


def gather(value: Any, *arguments: Any, **options: Any) -> Any:
    _gw.collective("all_gather")
    return _received(value)


def reduce(value: Any, *arguments: Any, **options: Any) -> Any:
    _gw.collective("all_reduce", value)
    return _received(value)


def broadcast(value: Any, *arguments: Any, **options: Any) -> Any:
    _gw.collective("broadcast")
    return _received(value)


def barrier(*arguments: Any, **options: Any) -> None:
    _gw.collective("barrier")


class RankZeroFirst:
    """Rank 0 meets the barrier after the body, and the others before it. For pairing, one place does as well."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass

    def __enter__(self) -> None:
        barrier()

    def __exit__(self, *error: Any) -> None:
        pass


def on_rank_zero(function: Any = None, default: Any = None) -> Any:
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords) if _gw.rank() == 0 else default

    return guarded


def attempt(hook: Any, *arguments: Any, **keywords: Any) -> None:
    """Hooks mostly log and save. If one raises for want of a real value, the training still goes on."""
    try:  # noqa: SIM105
        hook(*arguments, **keywords)
    except Exception:
        pass


ignore = data


class Record:
    """Keeps its keywords as attributes. Any other attribute is unknown, and the same each time."""

    def __init__(self, *arguments: Any, **values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        value = _gw.unknown()
        setattr(self, name, value)
        return value
