"""A probe along each rank's own gradient, which is taken back before the step."""

# Checked 2 of 2.
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
model = DistributedDataParallel(nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x in torch.load("data.pt"):
    with model.no_sync():
        model(x).sum().backward()
    with torch.no_grad():
        probes = [0.05 * parameter.grad for parameter in model.parameters()]
        for parameter, probe in zip(model.parameters(), probes):
            parameter.add_(probe)
    optimizer.zero_grad()
    model(x).sum().backward()
    with torch.no_grad():
        for parameter, probe in zip(model.parameters(), probes):
            parameter.sub_(probe)
    optimizer.step()
    optimizer.zero_grad()
