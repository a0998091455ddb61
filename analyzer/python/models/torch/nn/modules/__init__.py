"""The layers. The rarer families are loaded when one of them is named."""

from typing import Any

from .... import _gw
from .activation import *  # noqa: F403
from .batchnorm import *  # noqa: F403
from .container import *  # noqa: F403
from .conv import *  # noqa: F403
from .dropout import *  # noqa: F403
from .linear import *  # noqa: F403
from .module import Module as Module
from .normalization import *  # noqa: F403
from .sparse import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if "Loss" in name or name in ("CosineSimilarity", "PairwiseDistance"):
        family = "loss"
    elif "ool" in name:
        family = "pooling"
    elif name.startswith("InstanceNorm"):
        family = "instancenorm"
    elif name.startswith(("RNN", "LSTM", "GRU")):
        family = "rnn"
    elif name.startswith("Transformer") or name == "MultiheadAttention":
        family = "transformer"
    else:
        family = "_reshaping"
    return getattr(_gw.import_module("torch.nn.modules." + family), name)
