"""torch.nn."""

from .._tensor import Parameter as Parameter
from .modules import *  # noqa: F403
from .parallel.data_parallel import DataParallel as DataParallel
