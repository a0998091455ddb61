"""PyTorch Geometric."""

from ..torch._common import nothing

seed_everything = nothing
