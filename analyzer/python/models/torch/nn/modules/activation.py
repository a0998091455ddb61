"""Activations."""

from typing import Any

from ..._common import new_parameter, op
from ._layer import Stateless
from .module import Module


class Activation(Module):
    """One that can work in place."""

    _op: str

    def __init__(self, inplace: Any = False) -> None:
        self.inplace = inplace

    def forward(self, input: Any) -> Any:
        return op(self._op)(input, inplace=self.inplace)


class ReLU(Activation):
    _op = "F.relu"


class ReLU6(Activation):
    _op = "F.relu6"


class SELU(Activation):
    _op = "F.selu"


class SiLU(Activation):
    _op = "F.silu"


class Mish(Activation):
    _op = "F.mish"


class Hardswish(Activation):
    _op = "F.hardswish"


class Hardsigmoid(Activation):
    _op = "F.hardsigmoid"


class LeakyReLU(Activation):
    _op = "F.leaky_relu"

    def __init__(self, negative_slope: Any = 0.01, inplace: Any = False) -> None:
        self.negative_slope = negative_slope
        self.inplace = inplace


class ELU(Activation):
    _op = "F.elu"

    def __init__(self, alpha: Any = 1.0, inplace: Any = False) -> None:
        self.alpha = alpha
        self.inplace = inplace


class CELU(Activation):
    _op = "F.celu"

    def __init__(self, alpha: Any = 1.0, inplace: Any = False) -> None:
        self.alpha = alpha
        self.inplace = inplace


class Hardtanh(Activation):
    _op = "F.hardtanh"

    def __init__(self, min_val: Any = -1.0, max_val: Any = 1.0, inplace: Any = False) -> None:
        self.min_val = min_val
        self.max_val = max_val
        self.inplace = inplace


class Threshold(Activation):
    _op = "F.threshold"

    def __init__(self, threshold: Any = 0, value: Any = 0, inplace: Any = False) -> None:
        self.threshold = threshold
        self.value = value
        self.inplace = inplace


class RReLU(Activation):
    _op = "F.rrelu"

    def __init__(self, lower: Any = 0.125, upper: Any = 0.333, inplace: Any = False) -> None:
        self.lower = lower
        self.upper = upper
        self.inplace = inplace


class Sigmoid(Stateless):
    _op = "F.sigmoid"


class Tanh(Stateless):
    _op = "F.tanh"


class GELU(Stateless):
    _op = "F.gelu"


class GLU(Stateless):
    _op = "F.glu"


class Softplus(Stateless):
    _op = "F.softplus"


class Softsign(Stateless):
    _op = "F.softsign"


class Softshrink(Stateless):
    _op = "F.softshrink"


class Hardshrink(Stateless):
    _op = "F.hardshrink"


class Tanhshrink(Stateless):
    _op = "F.tanhshrink"


class LogSigmoid(Stateless):
    _op = "F.logsigmoid"


class Softmax(Stateless):
    _op = "F.softmax"


class Softmax2d(Stateless):
    _op = "F.softmax"


class Softmin(Stateless):
    _op = "F.softmin"


class LogSoftmax(Stateless):
    _op = "F.log_softmax"


class PReLU(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.weight = new_parameter()

    def forward(self, input: Any) -> Any:
        return op("F.prelu")(input, self.weight)
