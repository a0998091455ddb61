"""What rests on a library without a model is never a finding."""

# Checked 2 of 4.
import logging

import some_library
import torch
from torch import nn

layer = nn.Linear(4, 4)
x = torch.randn(4)

carried = some_library.maybe_detach(layer(x))
for _ in range(2):
    (carried * layer(x)).sum().backward()

with some_library.maybe_no_grad():
    gate = torch.sigmoid(layer(x))
gate += 1
(some_library.smooth(gate) + layer(x)).sum().backward()

other = nn.Linear(4, 4)
logging.info("%s", other)
loss = other(x).pow(2).sum()
loss.backward()
loss.backward()  # GW006
