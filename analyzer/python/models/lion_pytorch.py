"""The Lion optimizer."""

from .torch.optim import Adam


class Lion(Adam):
    pass
