"""Fused attention."""

from .torch._summary import pure

flash_attn_func = flash_attn_qkvpacked_func = flash_attn_kvpacked_func = pure("flash_attn")
flash_attn_varlen_func = flash_attn_varlen_qkvpacked_func = flash_attn_func
