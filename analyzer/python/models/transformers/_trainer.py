"""The Trainer's loop, with the methods that subclasses override."""

from typing import Any

from .. import _gw, _launched, _signatures, accelerate, argparse, contextlib, dataclasses, json, torch, yaml
from .._launched import Record
from ._models import PreTrainedModel


class ParallelMode:
    NOT_PARALLEL = "not_parallel"
    NOT_DISTRIBUTED = "not_distributed"
    DISTRIBUTED = "distributed"
    TPU = "tpu"


@dataclasses.dataclass
class TrainingArguments(Record):
    output_dir: Any = _gw.unknown()
    do_train: bool = False
    do_eval: bool = False
    do_predict: bool = False
    gradient_accumulation_steps: int = 1
    gradient_checkpointing: bool = False
    ddp_find_unused_parameters: Any = None
    ddp_broadcast_buffers: Any = None
    fp16: Any = False
    bf16: Any = False
    deepspeed: Any = None
    fsdp: Any = ""

    parallel_mode = ParallelMode.DISTRIBUTED
    main_process_first = _launched.RankZeroFirst
    n_gpu = 1

    def __post_init__(self) -> None:
        _launched.start()
        self.local_rank = self.process_index = self.local_process_index = _gw.rank()
        self.world_size = _gw.world_size()
        self.should_save = self.should_log = _gw.rank() == 0


class HfArgumentParser(argparse.ArgumentParser):
    def __init__(self, dataclass_types: Any, **options: Any) -> None:
        super().__init__()
        self.dataclass_types = dataclass_types if isinstance(dataclass_types, (list, tuple)) else [dataclass_types]

    def parse_args_into_dataclasses(self, args: Any = None, return_remaining_strings: bool = False, **more: Any) -> Any:
        named = _signatures.command_line(args)[0]
        parsed = [_signatures.fill(cls, named) for cls in self.dataclass_types]
        if self._actions:
            parsed.append(super().parse_known_args(args)[0])
        return (*parsed, []) if return_remaining_strings else tuple(parsed)

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        values = {name: value for each in self.parse_args_into_dataclasses(args) for name, value in vars(each).items()}
        return Record(**values)

    def parse_dict(self, args: Any, allow_extra_keys: bool = False) -> Any:
        if not _gw.is_known(args):
            return tuple([_signatures.fill(cls, {}) for cls in self.dataclass_types])
        return tuple([cls(**args) for cls in self.dataclass_types])

    def parse_json_file(self, json_file: Any, allow_extra_keys: bool = False) -> Any:
        return self.parse_dict(json.loads(_gw.read_text(json_file)))

    def parse_yaml_file(self, yaml_file: Any, allow_extra_keys: bool = False) -> Any:
        return self.parse_dict(yaml.load(_gw.read_text(yaml_file)))


class TrainerCallback(Record):
    pass


class TrainerControl(Record):
    pass


class TrainerState(Record):
    def __init__(self, **values: Any) -> None:
        self.is_world_process_zero = self.is_local_process_zero = _gw.rank() == 0


class Trainer:
    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        data_collator: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        tokenizer: Any = None,
        model_init: Any = None,
        *others: Any,
        callbacks: Any = None,
        optimizers: Any = (None, None),
        compute_loss_func: Any = None,
        **options: Any,
    ) -> None:
        self.args: Any = TrainingArguments() if args is None else args
        self.model_init = model_init
        self.model = self.model_wrapped = self.call_model_init() if model is None else model
        self.data_collator = data_collator
        self.train_dataset = train_dataset
        self.eval_dataset = eval_dataset
        self.tokenizer = self.processing_class = options.get("processing_class", tokenizer)
        self.optimizer, self.lr_scheduler = optimizers
        self.compute_loss_func = compute_loss_func
        self.callback_handler = Record(callbacks=[])
        self.state = TrainerState()
        self.control = TrainerControl()
        self.label_smoother = self.deepspeed = None
        self.use_apex = self.do_grad_scaling = self.is_deepspeed_enabled = self.is_fsdp_enabled = False
        self.is_in_train = False
        self.create_accelerator_and_postprocess()
        for callback in callbacks or ():
            self.add_callback(callback)

    def __getattr__(self, name: str) -> Any:
        """Logging, saving and the like. A subclass may probe for attributes of its own, so only these are there."""
        known = "^_?(log|save|load|push|get|create|remove|pop|move|maybe|store|num|floating)(_|$)|^(label|compute)_"
        if _gw.matches(known, name) is None:
            raise AttributeError(name)
        return _gw.unknown()

    log = save_model = _save = _save_checkpoint = create_scheduler = create_model_card = _launched.ignore
    get_train_dataloader = get_eval_dataloader = _get_train_sampler = _maybe_log_save_evaluate = _launched.ignore

    def create_accelerator_and_postprocess(self) -> None:
        self.accelerator = accelerate.Accelerator(
            gradient_accumulation_steps=self.args.gradient_accumulation_steps,
            fp16=self.args.fp16 or self.args.bf16,
            deepspeed_plugin=self.args.deepspeed or None,
            fsdp_plugin=self.args.fsdp or None,
        )

    def call_model_init(self, trial: Any = None) -> Any:
        return self.model_init(*[trial for _ in _gw.signature(self.model_init)[:1]])

    def add_callback(self, callback: Any) -> None:
        self.callback_handler.callbacks.append(callback() if _launched.is_a(callback, type) else callback)

    def is_world_process_zero(self) -> bool:
        return _gw.rank() == 0

    is_local_process_zero = is_world_process_zero

    def create_optimizer(self, *arguments: Any) -> Any:
        if self.optimizer is None:
            self.optimizer = torch.optim.AdamW(self.model.parameters())
        return self.optimizer

    def create_optimizer_and_scheduler(self, num_training_steps: Any) -> None:
        self.create_optimizer()

    def _wrap_model(self, model: Any, training: bool = True, dataloader: Any = None) -> Any:
        finds_unused, broadcasts = self.args.ddp_find_unused_parameters, self.args.ddp_broadcast_buffers
        if finds_unused is None:
            finds_unused = not (_launched.is_a(model, PreTrainedModel) and self.args.gradient_checkpointing)
        self.accelerator.ddp_handler = accelerate.DistributedDataParallelKwargs(
            find_unused_parameters=finds_unused, broadcast_buffers=True if broadcasts is None else broadcasts
        )
        return model

    def _prepare_inputs(self, inputs: Any) -> Any:
        return inputs

    _prepare_input = _prepare_inputs

    def compute_loss_context_manager(self, *arguments: Any, **options: Any) -> Any:
        return contextlib.nullcontext()

    autocast_smart_context_manager = compute_loss_context_manager

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        outputs = model(**inputs)
        if self.compute_loss_func is not None:
            loss = self.compute_loss_func(outputs, _gw.unknown(), num_items_in_batch=num_items_in_batch)
        else:
            loss = outputs["loss"] if isinstance(outputs, dict) else outputs[0]
        return (loss, outputs) if return_outputs else loss

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        model.train()
        loss = self.compute_loss(model, self._prepare_inputs(inputs), **_item_count_for(self.compute_loss))
        self.accelerator.backward(loss)
        return loss.detach()

    def _tell(self, event: str) -> None:
        for callback in self.callback_handler.callbacks:
            _launched.attempt(
                getattr(callback, event),
                self.args,
                self.state,
                self.control,
                model=self.model,
                optimizer=self.optimizer,
            )

    def train(self, *arguments: Any, **options: Any) -> Any:
        self.is_in_train = True
        self.create_optimizer_and_scheduler(_gw.unknown())
        self.model_wrapped = self.accelerator.prepare(self._wrap_model(self.model_wrapped))
        self._tell("on_train_begin")
        for _ in range(2):
            with self.accelerator.accumulate(self.model_wrapped):
                batch = _gw.unknown()
                self.training_step(self.model_wrapped, batch, **_item_count_for(self.training_step))
            if self.accelerator.sync_gradients:
                self.optimizer.step()
                self.model.zero_grad()
                self._tell("on_step_end")
        self._tell("on_epoch_end")
        self._tell("on_train_end")
        self.is_in_train = False
        return _gw.unknown()

    def evaluate(self, *arguments: Any, **options: Any) -> Any:
        self.model.eval()
        return _launched.gather(None)

    predict = evaluation_loop = _nested_gather = evaluate


def _item_count_for(method: Any) -> dict[str, Any]:
    """An override that was written before version 4.46 has no such parameter."""
    return {name: _gw.unknown() for name, _, _, _ in _gw.signature(method) if name == "num_items_in_batch"}
