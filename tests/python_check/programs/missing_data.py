"""Checks of the data, which the analysis does not have, and code that walks it."""

# Checked 2 of 2.
import os

import torch
from torch import nn


def to_device(batch):
    if isinstance(batch, dict):
        return {key: to_device(value) for key, value in batch.items()}
    if isinstance(batch, (list, tuple)):
        return [to_device(value) for value in batch]
    return batch


files = [name for name in os.listdir(".") if name.endswith(".png")]
if not files:
    raise OSError("no images")
model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for batch in torch.utils.data.DataLoader(files):
    loss = model(to_device(batch)["image"]).sum()
    loss.backward(retain_graph=True)
    optimizer.step()  # GW002
    loss.backward()
