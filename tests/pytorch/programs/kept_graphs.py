"""Keeps a graph from every step, as a metric without `item()` does. Prints what the log holds early and late."""

import json

import torch
from gradwatch._native import build
from toolbox import sgd

model, metrics, held = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Linear(64, 64)), [], []
optimizer = sgd(model)
for step in range(300):
    optimizer.zero_grad()
    model(torch.randn(4, 64)).square().mean().backward()
    metrics.append(model(torch.randn(4, 64)).mean())
    optimizer.step()
    if step in (99, 299):
        held.append(build.load().end_step())
print(json.dumps(held))
