"""Schedulers change only the learning rate."""

from typing import Any

from .. import _gw
from ..torch._common import Inert, data

Scheduler = CosineLRScheduler = StepLRScheduler = MultiStepLRScheduler = PolyLRScheduler = TanhLRScheduler = Inert
scheduler_kwargs = data


def create_scheduler(*args: Any, **kwargs: Any) -> Any:
    return Inert(), _gw.unknown()


create_scheduler_v2 = create_scheduler


# Its submodules have the same names.
scheduler = cosine_lr = step_lr = _gw.import_module("timm.scheduler")
