from typing import Any

from .. import _gw, _launched, contextlib, lightning
from .._launched import ignore
from ..easydict import EasyDict
from ..torch.nn.modules.module import Module


class _Hyperparameters:
    """`save_hyperparameters` reads its caller's arguments, so they are kept when the object is made."""

    _arguments: Any = None

    def __init_subclass__(cls) -> None:
        initialize = vars(cls).get("__init__")
        if initialize is None:
            return

        def remember(self: Any, /, *arguments: Any, **keywords: Any) -> None:
            parameters = _gw.signature(initialize)[1:]
            values = {name: default for name, _, has_default, default in parameters if has_default}
            values.update(zip([name for name, kind, _, _ in parameters if kind == "positional"], arguments))
            object.__setattr__(self, "_arguments", {**values, **keywords, **(self._arguments or {})})
            initialize(self, *arguments, **keywords)

        wrapper: Any = remember
        wrapper.__wrapped__ = initialize
        cls.__init__ = wrapper  # type: ignore[method-assign]

    def save_hyperparameters(self, *chosen: Any, **options: Any) -> None:
        if chosen and not _launched.is_a(chosen[0], str):
            given = chosen[0]
            self.hparams.update(given if not _gw.is_known(given) or isinstance(given, dict) else vars(given))
        else:
            self.hparams.update(self._arguments or {})

    @property
    def hparams(self) -> Any:
        if "_hparams" not in vars(self):
            self._hparams = _Arguments()
        return self._hparams

    @hparams.setter
    def hparams(self, value: Any) -> None:
        self._hparams = value


class _Arguments(EasyDict):
    def _wrap(self, value: Any) -> Any:
        return value


class _Hooks:
    """Those that do nothing by default. An override may call them through super()."""

    setup = teardown = prepare_data = state_dict = load_state_dict = ignore


class Callback(_Hooks):
    on_fit_start = on_fit_end = on_train_start = on_train_end = on_train_epoch_start = on_train_epoch_end = ignore
    on_train_batch_start = on_train_batch_end = on_before_backward = on_after_backward = ignore
    on_validation_start = on_validation_epoch_start = on_validation_batch_end = ignore
    on_validation_epoch_end = on_validation_end = on_save_checkpoint = on_load_checkpoint = ignore
    on_test_start = on_test_epoch_start = on_test_batch_end = on_test_epoch_end = on_test_end = ignore


class LightningDataModule(_Hyperparameters, _Hooks):
    trainer: Any = None
    train_dataloader = val_dataloader = test_dataloader = predict_dataloader = ignore


class LightningModule(_Hyperparameters, Module):
    automatic_optimization = True
    trainer: Any = None
    example_input_array: Any = None

    setup = teardown = prepare_data = configure_model = print = lr_schedulers = clip_gradients = ignore
    on_fit_start = on_fit_end = on_train_start = on_train_end = on_train_epoch_start = on_train_epoch_end = ignore
    on_train_batch_start = on_train_batch_end = on_before_backward = on_after_backward = on_before_zero_grad = ignore
    on_validation_start = on_validation_epoch_start = on_validation_batch_end = on_before_optimizer_step = ignore
    on_validation_epoch_end = on_validation_end = on_save_checkpoint = on_load_checkpoint = ignore
    on_test_start = on_test_epoch_start = on_test_batch_end = on_test_epoch_end = on_test_end = ignore
    validation_step = test_step = predict_step = configure_optimizers = ignore

    @classmethod
    def load_from_checkpoint(cls, *arguments: Any, **given: Any) -> Any:
        parameters = _gw.signature(getattr(cls.__init__, "__wrapped__", cls.__init__))[1:]
        names = [name for name, kind, _, _ in parameters if kind in ("positional", "keyword")]
        return cls(**{name: given.get(name, _gw.unseen("an argument in the checkpoint")) for name in names})

    def _from_trainer(self, name: str, default: Any) -> Any:
        return default if self.trainer is None else getattr(self.trainer, name)

    global_rank = property(lambda self: self._from_trainer("global_rank", 0))
    local_rank = global_rank
    global_step = property(lambda self: self._from_trainer("global_step", 0))
    current_epoch = property(lambda self: self._from_trainer("current_epoch", 0))
    device = dtype = logger = loggers = on_gpu = property(ignore)

    def log(self, *arguments: Any, sync_dist: bool = False, rank_zero_only: bool = False, **options: Any) -> None:
        if sync_dist and not rank_zero_only and self.trainer is not None:
            self.trainer.strategy.reduce(None)

    log_dict = log

    def all_gather(self, data: Any, group: Any = None, sync_grads: bool = False) -> Any:
        return self.trainer.strategy.all_gather(data, group, sync_grads)

    def optimizers(self, use_pl_optimizer: bool = True) -> Any:
        optimizers = self.trainer.optimizers
        return optimizers[0] if len(optimizers) == 1 else optimizers

    def backward(self, loss: Any, *arguments: Any, **options: Any) -> None:
        loss.backward(*arguments, **options)

    def manual_backward(self, loss: Any, *arguments: Any, **options: Any) -> None:
        """Only this arms DDP's reducer in manual optimization: a plain `loss.backward()` is not averaged."""
        loss.backward(*arguments, **options)
        if self.trainer.strategy._is_parallel:
            _gw.collective("the reduction of gradients", [parameter.grad for parameter in self.parameters()])

    def toggle_optimizer(self, optimizer: Any, *index: Any) -> None:
        """Only this optimizer's parameters, of all that the optimizers hold, get gradients."""
        trained = [parameter for parameter in _parameters(optimizer) if parameter.requires_grad]
        self._toggled = [each for other in self.trainer.optimizers for each in _parameters(other) if each.requires_grad]
        _gw.set_requires_grad(self._toggled, False)
        _gw.set_requires_grad(trained, True)

    def untoggle_optimizer(self, optimizer: Any) -> None:
        _gw.set_requires_grad(self._toggled, True)

    def toggled_optimizer(self, optimizer: Any) -> Any:
        self.toggle_optimizer(optimizer)
        stack = contextlib.ExitStack()
        stack.callback(self.untoggle_optimizer, optimizer)
        return stack

    def freeze(self) -> None:
        self.requires_grad_(False)
        self.eval()

    def unfreeze(self) -> None:
        self.requires_grad_(True)
        self.train()

    def _train_alone(self) -> None:
        """For a module that no script reaches. Whether it is meant for several devices is not known."""
        lightning.Trainer(devices=1).fit(self)


def _parameters(optimizer: Any) -> list[Any]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
