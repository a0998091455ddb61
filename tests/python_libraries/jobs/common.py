import os

import torch
from torch import nn


def network():
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 1))


def batch():
    return torch.randn(3, 4)


def on_rank_zero(action):
    """The real run replaces this, so that it need not hang: all ranks act, and it sees if they communicate."""
    if os.environ["RANK"] == "0":
        action()
