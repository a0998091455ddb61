"""Operators on boxes."""

from . import __getattr__ as __getattr__
from . import batched_nms as batched_nms
from . import nms as nms
