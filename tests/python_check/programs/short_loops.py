"""Loops over the rows of one output, which step or free the graph only in their last iteration, or too soon."""

# Checked 4 of 4.
import torch
from torch import nn

model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x in torch.load("data.pt"):
    rows = model(x)
    for i in range(10):
        rows[i].sum().backward(retain_graph=True)
        if i % 10 == 9:
            optimizer.step()

    rows = model(x)
    for count, i in enumerate(range(7), 1):
        rows[i].sum().backward(retain_graph=True)
        if count % 7 == 0:
            optimizer.step()

    rows = model(x)
    for i in reversed(range(x.shape[0])):
        rows[i].sum().backward(retain_graph=i > 0)

    rows = model(x)
    for i in range(20):
        rows[i].sum().backward(retain_graph=True)
        if i % 10 == 9:
            optimizer.step()  # GW002
