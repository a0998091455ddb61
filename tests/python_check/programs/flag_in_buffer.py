"""Layers that set themselves up in their first forward, and remember it in a buffer. The last one forgets to."""

# Checked 1 of 1.
import torch
from torch import nn


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(4))
        self.register_buffer("ready", torch.tensor(False))
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        with torch.no_grad():
            self.prepare(x)
        return x * self.weight * self.weight


class Filled(Scale):
    def prepare(self, x):
        if self.ready.item() == 0:
            self.weight.copy_(x)
            self.ready.fill_(1)


class Copied(Scale):
    def prepare(self, x):
        if not self.ready:
            self.weight.copy_(x)
            self.ready.data.copy_(torch.tensor(True))


class Replaced(Scale):
    def prepare(self, x):
        if (self.ready == 0).all():
            self.weight.copy_(x)
            self.ready = torch.tensor(True)


class Counted(Scale):
    def prepare(self, x):
        self.calls += 1
        if self.calls[0] == 1:
            self.weight.copy_(x)


class Forgetful(Scale):
    def prepare(self, x):
        if not self.ready:
            self.weight.copy_(x)  # GW003
            self.ready.zero_()


for layer in (Filled(), Copied(), Replaced(), Counted(), Forgetful()):
    (layer(torch.randn(4)) + layer(torch.randn(4))).sum().backward()
