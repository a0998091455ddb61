"""Batch norm. Its backward checks the versions of the running statistics even where it does not read them."""

from typing import Any

from .... import _gw
from ..._common import Job, nothing
from .. import functional as F
from ._layer import Weighted


class _NormBase(Weighted):
    running_mean: Any
    running_var: Any
    num_batches_tracked: Any
    _check_input_dim = nothing

    def __init__(
        self,
        num_features: Any,
        eps: Any = 1e-5,
        momentum: Any = 0.1,
        affine: Any = True,
        track_running_stats: Any = True,
        *args: Any,
        bias: Any = True,
        **kwargs: Any,
    ) -> None:
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        self._make_parameters(affine, affine and bias)
        _gw.register_buffer(self, "running_mean", _gw.tensor() if track_running_stats else None)
        _gw.register_buffer(self, "running_var", _gw.tensor() if track_running_stats else None)
        _gw.register_buffer(self, "num_batches_tracked", _gw.tensor() if track_running_stats else None)

    def reset_running_stats(self) -> None:
        _gw.write((self.running_mean, self.running_var, self.num_batches_tracked))


class _BatchNorm(_NormBase):
    def forward(self, input: Any) -> Any:
        if not self.training:
            mean = self.running_mean
            return F.batch_norm(input, mean, self.running_var, self.weight, self.bias, mean is None)
        if not self.track_running_stats:
            return F.batch_norm(input, None, None, self.weight, self.bias, True)
        _gw.write(self.num_batches_tracked, "running_stats")
        return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias, True)


class BatchNorm1d(_BatchNorm):
    pass


class BatchNorm2d(_BatchNorm):
    pass


class BatchNorm3d(_BatchNorm):
    pass


class SyncBatchNorm(_BatchNorm):
    """In train mode it saves the batch's statistics, and not the running ones."""

    def __init__(self, *args: Any, process_group: Any = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.process_group = args[5] if len(args) > 5 else process_group

    def forward(self, input: Any) -> Any:
        if not self.training:
            return super().forward(input)
        if Job.has_process_group and self.process_group is None:
            _gw.collective("SyncBatchNorm")
        if self.track_running_stats:
            _gw.write((self.running_mean, self.running_var), "running_stats", False)
        return F.batch_norm(input, None, None, self.weight, self.bias, True)

    @classmethod
    def convert_sync_batchnorm(cls, module: Any, process_group: Any = None) -> Any:
        if not _gw.is_known(module):
            return module
        if not isinstance(module, _BatchNorm):
            for name, child in _gw.members(module, "child"):
                converted = cls.convert_sync_batchnorm(child, process_group)
                if converted is not child:
                    setattr(module, name, converted)
            return module
        synced = SyncBatchNorm(module.num_features, module.eps, module.momentum, False, False, process_group)
        synced.affine, synced.track_running_stats = module.affine, module.track_running_stats
        synced.weight, synced.bias = module.weight, module.bias
        for name in ("running_mean", "running_var", "num_batches_tracked"):
            _gw.register_buffer(synced, name, getattr(module, name))
        if _gw.torch_version() >= (2, 2):
            synced.training = module.training
        return synced
