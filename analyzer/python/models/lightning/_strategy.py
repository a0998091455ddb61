from typing import Any

from .. import _gw, _launched, torch


class Strategy(_launched.Record):
    """One process."""

    global_rank: Any = 0
    world_size: Any = 1
    _is_parallel = False
    _ddp_kwargs: dict[str, Any] = {}

    @property
    def local_rank(self) -> Any:
        return self.global_rank

    @property
    def is_global_zero(self) -> Any:
        return self.global_rank == 0

    def _launch(self) -> None:
        if self._is_parallel:
            _launched.start()

    def _wrap(self, model: Any, **defaults: Any) -> Any:
        return model

    def barrier(self, *arguments: Any, **options: Any) -> None:
        if self._is_parallel:
            _launched.barrier()

    def broadcast(self, obj: Any, src: int = 0) -> Any:
        return _launched.broadcast(obj) if self._is_parallel else obj

    def all_gather(self, data: Any, group: Any = None, sync_grads: bool = False) -> Any:
        if not self._is_parallel:
            return data
        gathered = _launched.gather(data)
        return _gw.compute("all_gather", data) if sync_grads else gathered

    def reduce(self, data: Any, *arguments: Any, **options: Any) -> Any:
        return _launched.reduce(data) if self._is_parallel else data

    all_reduce = reduce_boolean_decision = reduce


class Sharded(Strategy):
    """Several processes, with a wrapper that is not followed."""

    global_rank = _gw.rank()
    world_size = _gw.world_size()
    _is_parallel = True

    def _wrap(self, model: Any, **defaults: Any) -> Any:
        _gw.note("only DDP's strategy is followed, so the model is checked as if it were not wrapped")
        return model


class DDPStrategy(Sharded):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        names = ("broadcast_buffers", "find_unused_parameters", "static_graph")
        self._ddp_kwargs = {name: options[name] for name in names if name in options}

    def _wrap(self, model: Any, **defaults: Any) -> Any:
        return _launched.wrap(model, **{**defaults, **self._ddp_kwargs})


def autocast(precision: Any) -> Any:
    return torch.autocast(enabled=precision in (16, "16", "bf16", "16-mixed", "bf16-mixed"))


def choose(strategy: Any, devices: Any, num_nodes: Any = 1) -> Any:
    """Several processes, unless the arguments rule that out."""
    if _launched.is_a(strategy, Strategy):
        return strategy
    if not _gw.is_known(strategy) or not (strategy is None or isinstance(strategy, str)):
        return Sharded()
    if strategy in (None, "auto"):
        alone = _launched.is_a(devices, (int, str)) and devices in (0, 1, "1", "0,")
        if num_nodes == 1 and (alone or (_launched.is_a(devices, list) and len(devices) == 1)):
            return Strategy()
    elif not strategy.startswith("ddp"):
        return Strategy() if strategy == "dp" else Sharded()
    elif "find_unused" in strategy:
        return DDPStrategy(find_unused_parameters=strategy.endswith("true"))
    return DDPStrategy()
