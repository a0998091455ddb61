"""Backpropagation through time, every 35 steps."""

# Checked 1 of 1.
import torch
from torch import nn

cell = nn.GRUCell(4, 4)
optimizer = torch.optim.SGD(cell.parameters(), lr=0.1)
hidden, losses = torch.zeros(1, 4), []
for t, x in enumerate(torch.load("data.pt")):
    if t % 35 == 0:
        hidden = hidden.detach()
    hidden = cell(x, hidden)
    losses.append(hidden.sum())
    if len(losses) == 35:
        sum(losses).backward()
        optimizer.step()
        losses = []
