"""Fused attention."""

from ..torch._summary import pure

memory_efficient_attention = pure("memory_efficient_attention")
