"""Schedulers change only the learning rate, which the analysis does not follow."""

from typing import Any

from ... import _gw
from .._common import Inert


class LRScheduler(Inert):
    def __init__(self, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        self.optimizer = optimizer
        self.base_lrs = [_gw.unknown() for _ in optimizer.param_groups]
        for group in optimizer.param_groups:
            group["initial_lr"] = _gw.unknown()

    def step(self, *args: Any, **kwargs: Any) -> None:
        pass

    def get_last_lr(self) -> Any:
        return _gw.unknown()

    get_lr = state_dict = get_last_lr
    load_state_dict = step


_LRScheduler = LambdaLR = MultiplicativeLR = StepLR = MultiStepLR = ConstantLR = LinearLR = ExponentialLR = LRScheduler
PolynomialLR = CosineAnnealingLR = CosineAnnealingWarmRestarts = CyclicLR = OneCycleLR = SequentialLR = LRScheduler
ChainedScheduler = Inert


class ReduceLROnPlateau(LRScheduler):
    pass
