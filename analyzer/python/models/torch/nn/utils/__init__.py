"""torch.nn.utils."""

from typing import Any

from .... import _gw
from .clip_grad import clip_grad_norm as clip_grad_norm
from .clip_grad import clip_grad_norm_ as clip_grad_norm_
from .clip_grad import clip_grad_value_ as clip_grad_value_
from .spectral_norm import remove_spectral_norm as remove_spectral_norm
from .spectral_norm import spectral_norm as spectral_norm
from .weight_norm import remove_weight_norm as remove_weight_norm
from .weight_norm import weight_norm as weight_norm


def parameters_to_vector(parameters: Any) -> Any:
    return _gw.compute("cat", list(parameters))


def vector_to_parameters(vec: Any, parameters: Any) -> None:
    for parameter in parameters:
        _gw.rebind(parameter, _gw.tensor())


def skip_init(module_cls: Any, *args: Any, **kwargs: Any) -> Any:
    return module_cls(*args, **kwargs)
