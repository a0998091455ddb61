"""What the programs of several ranks share."""

import os
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP

RANK, WORLD_SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
IS_CURRENT = not torch.__version__.startswith("1.")


def plain():
    return nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 4))


def normed():
    return nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Linear(6, 4))


def batch():
    return torch.randn(8, 4)


def sgd(*models):
    return torch.optim.SGD([parameter for model in models for parameter in model.parameters()], lr=0.1)


def wrapped(make=plain, **options):
    model = DDP(make(), **options)
    return model, sgd(model)


def fit(model, optimizer, steps=3):
    for _ in range(steps):
        optimizer.zero_grad()
        model(batch()).square().mean().backward()
        optimizer.step()


def wait_until(condition):
    while not condition():
        time.sleep(0.05)


def has_shown(words):
    """Whether some rank has printed them."""
    return any(words in path.read_text() for path in Path().glob("rank*.err"))


def play(functions):
    """Runs the function that the command line names. With HOSTS set, no two ranks share a temporary folder."""
    tempfile.tempdir = tempfile.mkdtemp(dir=os.environ["TMPDIR"]) if os.environ.get("HOSTS") else os.environ["TMPDIR"]
    dist.init_process_group("gloo")
    torch.manual_seed(RANK)
    functions[sys.argv[1]](**dict.fromkeys(sys.argv[2:], True))
