"""Reductions over groups of rows."""

from typing import Any

from . import _gw
from .torch._summary import pure

scatter = scatter_add = scatter_sum = scatter_mean = scatter_std = scatter_softmax = pure("scatter")
scatter_log_softmax = scatter_logsumexp = segment_csr = segment_coo = scatter


def scatter_max(*args: Any, **kwargs: Any) -> Any:
    return scatter(*args, **kwargs), _gw.tensor()


scatter_min = scatter_max
