"""Backpropagation through time, where a remainder says when to train and a quotient when to detach."""

# Checked 1 of 1.
import torch
from torch import nn

cell = nn.GRUCell(4, 4)
hidden = torch.zeros(1, 4)
chunk = 0
for t in range(100_000):
    if t // 20 != chunk or t == 0:
        chunk, hidden = t // 20, hidden.detach()
    hidden = cell(torch.randn(1, 4), hidden)
    if t % 20 == 19:
        hidden.sum().backward()
