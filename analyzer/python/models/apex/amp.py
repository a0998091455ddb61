"""Mixed precision. From level O1 on, layers are taken to save half-precision copies."""

from typing import Any

from ..torch._common import Job, Scope, data, nothing, same_function

state_dict = data
load_state_dict = register_float_function = register_half_function = nothing
float_function = half_function = promote_function = same_function
disable_casts = Scope


def initialize(models: Any, optimizers: Any = None, enabled: Any = True, opt_level: Any = "O1", **options: Any) -> Any:
    Job.autocast = enabled and opt_level != "O0"
    return models if optimizers is None else (models, optimizers)


def master_params(optimizer: Any) -> Any:
    return iter([parameter for group in optimizer.param_groups for parameter in group["params"]])


class scale_loss(Scope):
    def __init__(self, loss: Any, *args: Any, **kwargs: Any) -> None:
        self.loss = loss

    def __enter__(self) -> Any:
        return self.loss
