"""The job is taken to run on several GPUs, as under `accelerate launch --multi_gpu`."""

from typing import Any

from . import _gw, _launched, contextlib, torch
from . import accelerate as _this
from ._launched import Record, is_a
from .torch.optim.optimizer import Optimizer

_flat = True

gather = pad_across_processes = _launched.gather
reduce = _launched.reduce
broadcast = _launched.broadcast
wait_for_everyone = _launched.barrier
extract_model_from_parallel = _launched.unwrap


class DistributedType:
    NO = "NO"
    MULTI_CPU = "MULTI_CPU"
    MULTI_GPU = "MULTI_GPU"
    MULTI_NPU = "MULTI_NPU"
    MULTI_XPU = "MULTI_XPU"
    DEEPSPEED = "DEEPSPEED"
    FSDP = "FSDP"
    MEGATRON_LM = "MEGATRON_LM"
    TPU = XLA = "XLA"


class DistributedDataParallelKwargs:
    def __init__(self, **options: Any) -> None:
        self.broadcast_buffers = options.get("broadcast_buffers", True)
        self.find_unused_parameters = options.get("find_unused_parameters", False)
        self.static_graph = options.get("static_graph", False)

    def to_kwargs(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("broadcast_buffers", "find_unused_parameters", "static_graph")}


class GradientAccumulationPlugin(Record):
    pass


class PartialState(Record):
    distributed_type = DistributedType.MULTI_GPU
    use_distributed = True
    deepspeed_plugin: Any = None
    fsdp_plugin: Any = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        _launched.start()
        self.process_index = self.local_process_index = _gw.rank()
        self.num_processes = _gw.world_size()
        self.is_main_process = self.is_local_main_process = _gw.rank() == 0
        self.is_last_process = _gw.rank() == _gw.world_size() - 1
        self.wait_for_everyone = _launched.barrier
        self.main_process_first = self.local_main_process_first = _launched.RankZeroFirst
        self.on_main_process = self.on_local_main_process = _launched.on_rank_zero

    def split_between_processes(self, inputs: Any, apply_padding: bool = False) -> Any:
        return contextlib.nullcontext(_gw.unknown_for_each_rank())


AcceleratorState = PartialState


class AcceleratedOptimizer(Optimizer):
    def __init__(self, optimizer: Any, accelerator: "Accelerator") -> None:
        self.optimizer = optimizer
        self._accelerator = accelerator

    def step(self, closure: Any = None) -> None:
        if self._accelerator.sync_gradients:
            self.optimizer.step(*([] if closure is None else [closure]))

    def zero_grad(self, *arguments: Any, **options: Any) -> None:
        if self._accelerator.sync_gradients:
            self.optimizer.zero_grad(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.optimizer, name, _gw.unknown())


class _Accumulation(contextlib.ExitStack):
    def __init__(self, accelerator: "Accelerator", models: Any) -> None:
        super().__init__()
        self._accelerator = accelerator
        self._models = models

    def __enter__(self) -> None:
        # Any micro-batch may be the last of its group, since the end of the data closes a group too.
        self._accelerator.sync_gradients = self._accelerator.gradient_accumulation_steps == 1 or bool(_gw.unknown())
        if not self._accelerator.sync_gradients:
            for model in self._models:
                self.enter_context(self._accelerator.no_sync(model))


class Accelerator(PartialState):
    def __init__(
        self,
        device_placement: bool = True,
        split_batches: Any = None,
        mixed_precision: Any = None,
        gradient_accumulation_steps: Any = 1,
        *arguments: Any,
        kwargs_handlers: Any = None,
        gradient_accumulation_plugin: Any = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.state = PartialState()
        self.sync_gradients = True
        self.gradient_accumulation_steps = gradient_accumulation_steps
        if gradient_accumulation_plugin is not None:
            self.gradient_accumulation_steps = gradient_accumulation_plugin.num_steps
        self._autocasts = mixed_precision in ("fp16", "bf16") or options.get("fp16", False)
        self.ddp_handler: Any = None
        for handler in kwargs_handlers or ():
            if not _gw.is_known(handler):
                self.ddp_handler = DistributedDataParallelKwargs(broadcast_buffers=False)
            elif isinstance(handler, DistributedDataParallelKwargs):
                self.ddp_handler = handler
        if options.get("deepspeed_plugin") is not None or options.get("deepspeed_plugins") is not None:
            self.distributed_type = DistributedType.DEEPSPEED
        if options.get("fsdp_plugin") is not None:
            self.distributed_type = DistributedType.FSDP
        self.gather = self.gather_for_metrics = self.pad_across_processes = gather
        self.reduce = reduce
        self.unwrap_model = extract_model_from_parallel

    def prepare(self, *objects: Any, device_placement: Any = None) -> Any:
        prepared = [self._prepare(each) for each in objects]
        return prepared[0] if len(prepared) == 1 else tuple(prepared)

    def _prepare(self, value: Any) -> Any:
        if is_a(value, torch.nn.Module) or _gw.is_unseen_model(value):
            return self.prepare_model(value)
        return self.prepare_optimizer(value) if is_a(value, Optimizer) else self.prepare_data_loader(value)

    def prepare_model(self, model: Any, device_placement: Any = None, evaluation_mode: bool = False) -> Any:
        if self._autocasts:
            model.forward = self.autocast()(model.forward)
        if self.distributed_type != DistributedType.MULTI_GPU:
            _gw.note("DeepSpeed and FSDP are not followed, so the model is checked as if it were not wrapped")
            return model
        if evaluation_mode or is_a(model, torch.nn.parallel.DistributedDataParallel):
            return model
        return _launched.wrap(model, **(self.ddp_handler or DistributedDataParallelKwargs()).to_kwargs())

    def prepare_optimizer(self, optimizer: Any, device_placement: Any = None) -> Any:
        return AcceleratedOptimizer(optimizer, self)

    def prepare_data_loader(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if is_a(value, torch.utils.data.DataLoader):
            _gw.shard(iter(value), True, True)
        return value

    def prepare_scheduler(self, value: Any, *arguments: Any, **options: Any) -> Any:
        return value

    skip_first_batches = prepare_scheduler

    def backward(self, loss: Any, **options: Any) -> None:
        loss.backward(**options)

    def accumulate(self, *models: Any) -> Any:
        return _Accumulation(self, models)

    def no_sync(self, model: Any) -> Any:
        return model.no_sync() if is_a(model, torch.nn.parallel.DistributedDataParallel) else contextlib.nullcontext()

    def autocast(self, *arguments: Any, **options: Any) -> Any:
        return torch.autocast(enabled=self._autocasts)

    def check_trigger(self) -> Any:
        return reduce(None)


class LocalSGD(contextlib.ExitStack):
    def __init__(self, accelerator: Any, model: Any, local_sgd_steps: Any = None, enabled: Any = True) -> None:
        super().__init__()
        self._context = accelerator.no_sync(model)
        self._model = model
        self.enabled = enabled

    def __enter__(self) -> Any:
        if self.enabled:
            self.enter_context(self._context)
        return self

    def step(self) -> None:
        if self.enabled:
            reduce(list(self._model.parameters()))


def gather_object(value: Any) -> Any:
    _gw.collective("all_gather_object")
    return _gw.unknown()


def broadcast_object_list(objects: Any, from_process: int = 0) -> Any:
    torch.distributed.broadcast_object_list(objects)
    return objects


def send_to_device(value: Any, *arguments: Any, **options: Any) -> Any:
    return value


skip_first_batches = convert_outputs_to_fp32 = convert_to_fp32 = send_to_device


def notebook_launcher(function: Any, args: Any = (), *arguments: Any, **options: Any) -> None:
    function(*args)


def find_executable_batch_size(function: Any = None, starting_batch_size: Any = 128, **options: Any) -> Any:
    if function is None:
        return lambda function: find_executable_batch_size(function, starting_batch_size)
    return lambda *arguments, **keywords: function(starting_batch_size, *arguments, **keywords)


def __getattr__(name: str) -> Any:
    if name in ("utils", "state", "logging", "accelerator", "optimizer", "local_sgd"):
        return _this
    if name.endswith(("Kwargs", "Plugin", "Configuration")):
        return Record
    return _gw.unknown()
