from typing import Any

from .. import _gw, _launched, contextlib, torch
from ..torch.nn.modules.module import Module
from . import _strategy


class _FabricModule(Module):
    def __init__(self, wrapper: Any, precision: Any) -> None:
        super().__init__()
        self._precision = precision
        self._forward_module = wrapper

    @property
    def module(self) -> Any:
        return _launched.unwrap(self._forward_module)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        with _strategy.autocast(self._precision):
            return self._forward_module(*inputs, **named)

    def mark_forward_method(self, method: Any) -> None:
        name = method if isinstance(method, str) else method.__name__
        setattr(self, name, self._as_forward(getattr(self.module, name)))

    def _as_forward(self, method: Any) -> Any:
        def call(*inputs: Any, **named: Any) -> Any:
            forward = self.module.forward

            def redirected() -> Any:
                self.module.forward = forward
                return method(*inputs, **named)

            self.module.forward = redirected
            return self.forward()

        return call

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.module, name)
        return self._as_forward(found) if name in ("training_step", "validation_step", "test_step") else found


class Fabric(_launched.Record):
    def __init__(self, *, strategy: Any = None, devices: Any = "auto", num_nodes: Any = 1, **options: Any) -> None:
        self.strategy = _strategy.choose(strategy, devices, num_nodes)
        self._precision = options.get("precision")
        for name in ("global_rank", "local_rank", "world_size", "is_global_zero"):
            setattr(self, name, getattr(self.strategy, name))
        for name in ("barrier", "broadcast", "all_gather", "all_reduce"):
            setattr(self, name, getattr(self.strategy, name))

    def launch(self, function: Any = None, *arguments: Any, **keywords: Any) -> Any:
        self.strategy._launch()
        return None if function is None else function(self, *arguments, **keywords)

    def setup_module(self, module: Any, *arguments: Any, **options: Any) -> Any:
        self.strategy._launch()
        return _FabricModule(self.strategy._wrap(module), self._precision)

    def setup(self, module: Any, *optimizers: Any, scheduler: Any = None, **options: Any) -> Any:
        others = [*optimizers, *([] if scheduler is None else [scheduler])]
        return (self.setup_module(module), *others) if others else self.setup_module(module)

    def setup_optimizers(self, *objects: Any, **options: Any) -> Any:
        return objects[0] if len(objects) == 1 else objects

    setup_dataloaders = to_device = setup_optimizers

    def backward(self, tensor: Any, *arguments: Any, model: Any = None, **options: Any) -> None:
        tensor.backward(*arguments, **options)

    def no_backward_sync(self, module: Any, enabled: bool = True) -> Any:
        wrapper = module._forward_module
        if enabled and _launched.is_a(wrapper, torch.nn.parallel.DistributedDataParallel):
            return wrapper.no_sync()
        return contextlib.nullcontext()

    def autocast(self) -> Any:
        return _strategy.autocast(self._precision)

    def init_module(self, empty_init: Any = None) -> Any:
        return contextlib.nullcontext()

    init_tensor = init_module

    def rank_zero_first(self, local: bool = False) -> Any:
        return _launched.RankZeroFirst() if self.strategy._is_parallel else contextlib.nullcontext()

    def save(self, *arguments: Any, **options: Any) -> Any:
        self.strategy.barrier()
        return _gw.unknown()

    load = save
