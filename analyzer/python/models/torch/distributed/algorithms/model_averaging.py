"""Local SGD's averaging of the weights. Its period is left out."""

from typing import Any

from .... import _gw
from ..._common import Inert
from .. import all_reduce
from . import model_averaging as _this

_flat = True
averagers = utils = hierarchical_model_averager = _this


def average_parameters(params: Any, process_group: Any = None) -> None:
    all_reduce(_gw.tensors_in(list(params)))


class ModelAverager(Inert):
    def average_parameters(self, params: Any) -> None:
        average_parameters(params)


average_parameters_or_parameter_groups = average_parameters
PeriodicModelAverager = HierarchicalModelAverager = ModelAverager
