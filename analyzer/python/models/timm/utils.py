"""Helpers of training scripts."""

from typing import Any

from .. import _gw
from ..torch import distributed, nn
from ..torch._common import Inert, data, nothing

AverageMeter = CheckpointSaver = Inert
get_state_dict = get_outdir = data
random_seed = setup_default_logging = update_summary = dispatch_clip_grad = nothing


def accuracy(output: Any, target: Any, topk: Any = (1,)) -> Any:
    return [_gw.tensor() for _ in topk]


def unwrap_model(model: Any) -> Any:
    return unwrap_model(model.module) if _gw.is_known(model) and hasattr(model, "module") else model


def reduce_tensor(tensor: Any, n: Any) -> Any:
    distributed.all_reduce(_gw.tensor())
    return tensor.clone()


def distribute_bn(model: Any, world_size: Any, reduce: Any = False) -> None:
    _gw.collective("distribute_bn")


class NativeScaler(Inert):
    def __call__(
        self, loss: Any, optimizer: Any, *args: Any, create_graph: Any = False, need_update: Any = True, **options: Any
    ) -> None:
        loss.backward(create_graph=create_graph)
        if need_update:
            optimizer.step()


class ModelEma(nn.Module):
    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        self.module = _gw.copy(model, True).eval()

    @property
    def ema(self) -> Any:
        return self.module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update(self, model: Any, step: Any = None) -> None:
        self.load_state_dict(None)

    set = update


ApexScaler = NativeScaler
ModelEmaV2 = ModelEmaV3 = ModelEma


# Its submodules have the same names.
model = model_ema = metrics = _gw.import_module("timm.utils")
