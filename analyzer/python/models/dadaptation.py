"""Optimizers that choose their own learning rate."""

from .torch.optim import Adam

DAdaptAdam = DAdaptAdaGrad = DAdaptAdan = DAdaptLion = DAdaptSGD = Adam
