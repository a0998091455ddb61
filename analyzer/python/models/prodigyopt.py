"""The Prodigy optimizer."""

from .torch.optim import Adam

Prodigy = Adam
