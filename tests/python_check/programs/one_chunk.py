"""A sequence that is cut into chunks of its own length has only one. The state is not detached between them."""

# Checked 2 of 2.
import torch
from torch import nn

cell = nn.GRU(4, 4)
for x in torch.load("data.pt"):
    state, length = None, x.shape[0]
    for start in range(0, length - 1, length):
        y, state = cell(x[start : start + length], state)
        y.sum().backward()

    state = None
    for start in range(0, length - 1, 35):
        y, state = cell(x[start : start + 35], state)
        y.sum().backward()  # GW006
