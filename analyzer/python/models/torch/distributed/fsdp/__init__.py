"""FSDP leaves buffers alone and always reduces, so the wrapped module is checked as if it stood alone."""

from typing import Any

from .... import _gw
from ..._common import Inert, Job, Scope, data, new_tensor, nothing
from ...nn.modules.module import Module

ShardingStrategy = BackwardPrefetch = StateDictType = _gw.unknown()
MixedPrecision = MixedPrecisionPolicy = CPUOffload = CPUOffloadPolicy = Inert
FullStateDictConfig = FullOptimStateDictConfig = ShardedStateDictConfig = Inert


class FullyShardedDataParallel(Module):
    no_sync = summon_full_params = state_dict_type = Scope
    set_state_dict_type = nothing
    optim_state_dict = full_optim_state_dict = optim_state_dict_to_load = data
    clip_grad_norm_ = new_tensor

    def __init__(self, module: Any, *args: Any, **kwargs: Any) -> None:
        Job.has_process_group = True
        self.module = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.module, name)


def fully_shard(module: Any, **options: Any) -> Any:
    if isinstance(module, Module):
        for name in ("set_requires_gradient_sync", "set_reshard_after_backward", "set_is_last_backward", "reshard"):
            setattr(module, name, nothing)
    return module


# Its submodules have the same names.
fully_sharded_data_parallel = api = _gw.import_module("torch.distributed.fsdp")
