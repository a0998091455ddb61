"""The AdaBelief optimizer."""

from .torch.optim import Adam

AdaBelief = Adam
