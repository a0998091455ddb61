"""Clipping changes only gradients, which no graph has saved."""

from ..._common import new_tensor, nothing

clip_grad_norm_ = clip_grad_norm = new_tensor
clip_grad_value_ = nothing
