"""DistributedDataParallel. The evaluator itself knows when it broadcasts and what it reduces."""

from typing import Any

from .... import _gw
from ..._common import Job, Scope, nothing
from ..._types import own_device
from ..modules.module import Module


class NoSync(Scope):
    def __init__(self, wrapper: Any) -> None:
        self.wrapper = wrapper

    def __enter__(self) -> None:
        self.before = self.wrapper.require_backward_grad_sync
        self.wrapper.require_backward_grad_sync = False

    def __exit__(self, *exception: Any) -> None:
        self.wrapper.require_backward_grad_sync = self.before


class DistributedDataParallel(Module):
    module: Any
    require_backward_grad_sync = True
    device = own_device
    device_ids = output_device = dim = reducer = _gw.unknown()
    register_comm_hook = _register_builtin_comm_hook = nothing

    def __init__(
        self,
        module: Any,
        device_ids: Any = None,
        output_device: Any = None,
        dim: Any = 0,
        broadcast_buffers: Any = None,
        process_group: Any = None,
        bucket_cap_mb: Any = None,
        find_unused_parameters: Any = False,
        check_reduction: Any = False,
        gradient_as_bucket_view: Any = False,
        static_graph: Any = False,
        forward_sync_buffers: Any = None,
        **options: Any,
    ) -> None:
        Job.has_process_group = True
        broadcasts = broadcast_buffers if forward_sync_buffers is None else forward_sync_buffers
        if _gw.is_known(module) and "_ddp_params_and_buffers_to_ignore" in vars(vars(module).get("_orig_mod", module)):
            _gw.note("DDP is told to ignore some buffers, so the broadcast of the others is not checked")
            broadcasts = False
        self._broadcasts = broadcasts is None or broadcasts
        self.process_group = process_group
        self.find_unused_parameters = find_unused_parameters
        self.static_graph = static_graph
        _gw.wrap(self, module, self._broadcasts, find_unused_parameters, static_graph)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return _gw.wrapper_forward(self, self.require_backward_grad_sync, args, kwargs)

    def join(self, divide_by_initial_world_size: Any = True, enable: Any = True, **options: Any) -> Any:
        if enable:
            _gw.join(self)
        return Scope()

    def no_sync(self) -> Any:
        return NoSync(self)

    @property
    def broadcast_buffers(self) -> Any:
        return self._broadcasts

    @broadcast_buffers.setter
    def broadcast_buffers(self, on: Any) -> None:
        self._broadcasts = on
        self._configure()

    forward_sync_buffers = broadcast_buffers

    def _set_static_graph(self) -> None:
        self.static_graph = True
        self._configure()

    def _configure(self) -> None:
        _gw.wrap(self, self.module, self._broadcasts, self.find_unused_parameters, self.static_graph)

    @staticmethod
    def _set_params_and_buffers_to_ignore_for_model(module: Any, params_and_buffers_to_ignore: Any) -> None:
        module._ddp_params_and_buffers_to_ignore = params_and_buffers_to_ignore
