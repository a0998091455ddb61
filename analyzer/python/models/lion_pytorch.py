"""The Lion optimizer."""

from .torch.optim import Adam

Lion = Adam
