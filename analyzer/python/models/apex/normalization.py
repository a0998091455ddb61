"""Fused norms."""

from ..torch import nn

FusedLayerNorm = nn.LayerNorm
FusedRMSNorm = nn.RMSNorm
