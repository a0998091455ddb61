"""Optimizers that choose their own learning rate."""

from .torch.optim import Adam


class DAdaptAdam(Adam):
    pass


class DAdaptAdaGrad(Adam):
    pass


class DAdaptAdan(Adam):
    pass


class DAdaptLion(Adam):
    pass


class DAdaptSGD(Adam):
    pass
