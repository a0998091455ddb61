"""Fused optimizers."""

from ..torch.optim import Adam

FusedAdam = FusedSGD = FusedLAMB = FusedNovoGrad = Adam
