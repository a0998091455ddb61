"""`compute` gathers a metric's state from all ranks. Calling the metric on a batch does not."""

from typing import Any

from . import _gw, _launched, torch
from . import torchmetrics as _this
from .torch.nn.modules.module import Module

_flat = True


def _synchronized(compute: Any) -> Any:
    def method(self: Any) -> Any:
        if self.sync_on_compute and not self._on_batch and not self._computed and torch.distributed.is_initialized():
            _launched.gather(None)
        self._computed = not self._on_batch
        return compute(self)

    return method


def _without_gradients(update: Any) -> Any:
    def method(self: Any, *arguments: Any, **keywords: Any) -> None:
        self._computed = False
        with torch.no_grad():
            update(self, *arguments, **keywords)

    return method


class Metric(Module):
    _on_batch = _computed = False

    def __init__(self, *arguments: Any, sync_on_compute: bool = True, **options: Any) -> None:
        super().__init__()
        own_ways = [name for name in ("distributed_available_fn", "dist_sync_fn", "process_group") if options.get(name)]
        self.sync_on_compute = sync_on_compute and not own_ways
        self.device = self.dtype = _gw.unknown()

    def __init_subclass__(cls) -> None:
        own = vars(cls)
        for name, wrap in (("compute", _synchronized), ("update", _without_gradients)):
            if name in own:
                setattr(cls, name, wrap(own[name]))

    def add_state(self, name: str, default: Any, *arguments: Any, **options: Any) -> None:
        setattr(self, name, _gw.unknown())

    def forward(self, *inputs: Any, **named: Any) -> Any:
        self._computed = False
        return _gw.compute("a metric", (inputs, named))

    def reset(self) -> None:
        self._computed = False

    def clone(self, *arguments: Any, **options: Any) -> Any:
        return _gw.copy(self, True)


class _Summary(Metric):
    def update(self, *arguments: Any, **keywords: Any) -> None:
        pass

    def compute(self) -> Any:
        return _gw.unknown()


class MetricCollection(Module):
    def __init__(self, metrics: Any, *others: Any, **options: Any) -> None:
        super().__init__()
        given = (
            list(metrics.values()) if isinstance(metrics, dict) else metrics if isinstance(metrics, list) else [metrics]
        )
        self._metrics = [*given, *others]

    def _each(self, method: str) -> Any:
        for metric in self._metrics:
            if _launched.is_a(metric, Metric):
                getattr(_Summary, method)(metric)
        return _gw.unknown()

    def update(self, *arguments: Any, **keywords: Any) -> Any:
        return self._each("update")

    forward = reset = update

    def compute(self) -> Any:
        return self._each("compute")

    def clone(self, *arguments: Any, **options: Any) -> Any:
        return _gw.copy(self, True)

    __getitem__ = items = keys = values = add_metrics = _launched.ignore


def _function(*inputs: Any, **named: Any) -> Any:
    return _gw.compute("a metric", (inputs, named))


def __getattr__(name: str) -> Any:
    if name in ("functional", "classification", "regression", "image", "text", "audio", "detection", "aggregation"):
        return _this
    return _Summary if name[0].isupper() else _function
