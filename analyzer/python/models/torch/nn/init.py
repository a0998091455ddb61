"""Initializers overwrite their tensor, outside any graph."""

from typing import Any

from ... import _gw
from .._common import data

calculate_gain = _calculate_fan_in_and_fan_out = _calculate_correct_fan = data


def constant_(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    _gw.write(tensor)
    return tensor


zeros_ = ones_ = eye_ = dirac_ = normal_ = uniform_ = trunc_normal_ = orthogonal_ = sparse_ = constant_
xavier_normal_ = xavier_uniform_ = kaiming_normal_ = kaiming_uniform_ = constant_
constant = normal = uniform = orthogonal = xavier_normal = xavier_uniform = kaiming_normal = kaiming_uniform = constant_
