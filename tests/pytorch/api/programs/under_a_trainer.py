"""A training step that an installed library calls, as Lightning does."""

import importlib
import sys

import torch


class Task(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))

    def forward(self):
        teacher = self.network.eval()(torch.randn(8, 4))  # forward
        student = self.network.train()(torch.randn(8, 4))  # write
        return (teacher * student).sum()


sys.path.append(sys.argv[1])
importlib.import_module("trainer_library").fit(Task())  # backward
