"""`fit` runs two batches, and then one of validation. A batch is unknown, so no data loader is asked for one."""

from typing import Any

from .. import _gw, _launched, torch
from .._launched import attempt, is_a
from . import _strategy
from ._module import LightningModule


def _takes(method: Any, name: str) -> bool:
    return any(parameter == name for parameter, _, _, _ in _gw.signature(method))


def _call_hook(hook: Any, *arguments: Any) -> Any:
    """Hooks gained and lost parameters between the versions, so each gets as many as it takes."""
    if not _gw.is_known(hook):
        return hook(*arguments)
    parameters = [each for each in _gw.signature(hook) if each[1] == "positional" and each[0] != "self"]
    required = len([each for each in parameters if not each[2]])
    return hook(*arguments[: len(parameters)], *[_gw.unknown() for _ in range(required - len(arguments))])


def _optimizers_in(configured: Any) -> list[Any]:
    if not _gw.is_known(configured):
        return [configured] if _gw.is_unseen(configured) else []
    if isinstance(configured, dict):
        return [configured["optimizer"]]
    if not isinstance(configured, (list, tuple)):
        return [] if configured is None else [configured]
    if len(configured) == 2 and is_a(configured[0], list):
        return list(configured[0])
    return [optimizer for each in configured for optimizer in _optimizers_in(each)]


class Trainer(_launched.Record):
    sanity_checking = False

    def __init__(self, *, strategy: Any = None, devices: Any = "auto", callbacks: Any = None, **options: Any) -> None:
        for plugin in options["plugins"] if is_a(options.get("plugins"), list) else [options.get("plugins")]:
            strategy = plugin if is_a(plugin, _strategy.Strategy) else strategy
        if (
            strategy is None
            and is_a(options.get("accelerator"), str)
            and options["accelerator"].startswith(("dd", "dp"))
        ):
            strategy = options["accelerator"]
        if options.get("gpus") is not None:  # Before version 2.
            devices = options["gpus"]
        elif devices == "auto" and options.get("accelerator") in ("cpu", "mps"):
            devices = 1
        self.strategy = _strategy.choose(strategy, devices, options.get("num_nodes", 1))
        self.global_rank = self.local_rank = self.strategy.global_rank
        self.world_size = self.num_devices = self.strategy.world_size
        self.is_global_zero = self.strategy.is_global_zero
        self.callbacks = [] if callbacks is None else callbacks if is_a(callbacks, list) else [callbacks]
        self.optimizers: list[Any] = []
        self.precision = options.get("precision")
        self._sync_batchnorm = options.get("sync_batchnorm", False)

    @classmethod
    def from_argparse_args(cls, args: Any, **options: Any) -> "Trainer":
        names = [name for name in ("strategy", "devices", "gpus", "accelerator", "precision") if hasattr(args, name)]
        return cls(**{**{name: getattr(args, name) for name in names}, **options})

    @staticmethod
    def add_argparse_args(parser: Any, **options: Any) -> Any:
        for name in ("gpus", "devices", "accelerator", "strategy", "precision", "resume_from_checkpoint"):
            parser.add_argument("--" + name)
        return parser

    def save_checkpoint(self, *arguments: Any, **options: Any) -> None:
        self.strategy.barrier()

    def _tell(self, event: str, *arguments: Any) -> None:
        for callback in self.callbacks:
            attempt(_call_hook, getattr(callback, event), self, self.lightning_module, *arguments)
        attempt(_call_hook, getattr(self.lightning_module, event), *arguments)

    def _attach(self, model: Any, stage: str, datamodule: Any) -> None:
        self.strategy._launch()
        self.lightning_module = self.model = model
        model.trainer = self
        if datamodule is not None:
            self.datamodule = datamodule
        if is_a(datamodule, object) and hasattr(datamodule, "setup"):
            datamodule.trainer = self
            attempt(_call_hook, datamodule.setup, stage)
        self.strategy.barrier()
        self._tell("setup", stage)
        model.configure_model()

    def fit(self, model: Any, train_dataloaders: Any = None, *others: Any, datamodule: Any = None, **more: Any) -> None:
        model = _launched.unwrap(model)
        if not is_a(model, LightningModule):
            _gw.unseen("the training step of this model")(model).backward()
            return
        self._attach(model, "fit", train_dataloaders if datamodule is None else datamodule)
        if self._sync_batchnorm and self.strategy._is_parallel:
            torch.nn.SyncBatchNorm.convert_sync_batchnorm(model)
        by_index = _takes(model.training_step, "optimizer_idx")  # Before version 2.
        self.model = self.strategy._wrap(model, find_unused_parameters=by_index)
        self.optimizers = _optimizers_in(model.configure_optimizers())
        self.global_step = self.current_epoch = 0
        for event in ("on_fit_start", "on_train_start", "on_train_epoch_start"):
            self._tell(event)
        for index in (0, _gw.unknown()):
            self._train_on(model, _gw.unknown(), index, by_index)
            self.global_step, self.current_epoch = _gw.unknown(), _gw.unknown()
        self._evaluate(model, "validation")
        for event in ("on_train_epoch_end", "on_train_end", "on_fit_end"):
            self._tell(event)

    def _train_on(self, model: Any, batch: Any, index: Any, by_index: bool) -> None:
        self._tell("on_train_batch_start", batch, index)
        if not model.automatic_optimization:
            with _strategy.autocast(self.precision):
                _call_hook(model.training_step, batch, index)
        elif by_index:
            for position, optimizer in enumerate(self.optimizers):
                model.toggle_optimizer(optimizer)
                self._optimize(model, optimizer, batch, index, position)
                model.untoggle_optimizer(optimizer)
        else:
            self._optimize(model, self.optimizers[0] if self.optimizers else _gw.unknown(), batch, index)
        self._tell("on_train_batch_end", _gw.unknown(), batch, index)

    def _optimize(self, model: Any, optimizer: Any, *arguments: Any) -> None:
        with _strategy.autocast(self.precision):
            result = self._through_wrapper(model, model.training_step, arguments)
        optimizer.zero_grad()
        if result is not None:
            loss = result["loss"] if is_a(result, dict) else result
            self._tell("on_before_backward", loss)
            _call_hook(model.backward, loss)
            self._tell("on_after_backward")
        optimizer.step()

    def _through_wrapper(self, model: Any, step: Any, arguments: Any) -> Any:
        """The whole step is one forward of the wrapper."""
        forward = model.forward

        def redirected() -> Any:
            model.forward = forward
            if "find_unused_parameters" not in self.strategy._ddp_kwargs:
                _gw.leave_out()  # Before version 2 it was on by default.
            return _call_hook(step, *arguments)

        model.forward = redirected
        return self.model()

    def _evaluate(self, model: Any, stage: str) -> Any:
        was_training = model.training
        model.eval()
        with torch.no_grad():
            self._tell(f"on_{stage}_start")
            self._tell(f"on_{stage}_epoch_start")
            attempt(_call_hook, getattr(model, stage + "_step"), _gw.unknown(), _gw.unknown())
            if hasattr(model, stage + "_epoch_end"):  # Before version 2.
                attempt(getattr(model, stage + "_epoch_end"), _gw.unknown())
            self._tell(f"on_{stage}_epoch_end")
            self._tell(f"on_{stage}_end")
        model.train(was_training)
        return _gw.unknown()

    def _run(self, model: Any, stage: str) -> Any:
        model = self.lightning_module if model is None else _launched.unwrap(model)
        if not is_a(model, LightningModule):
            return _gw.unknown()
        self._attach(model, stage, None)
        return self._evaluate(model, stage)

    def validate(self, model: Any = None, *arguments: Any, **options: Any) -> Any:
        return self._run(model, "validation")

    def test(self, model: Any = None, *arguments: Any, **options: Any) -> Any:
        return self._run(model, "test")

    def predict(self, model: Any = None, *arguments: Any, **options: Any) -> Any:
        return self._run(model, "predict")
