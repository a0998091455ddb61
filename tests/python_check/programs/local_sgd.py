"""The ranks step alone and average their weights, in three ways. The last loop only averages its loss."""

# Checked 4 of 4.
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.model_averaging.averagers import PeriodicModelAverager
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import parameters_to_vector, vector_to_parameters


def build():
    model = DistributedDataParallel(nn.Linear(4, 1))
    return model, torch.optim.SGD(model.parameters(), lr=0.1)


dist.init_process_group("gloo")
batches = torch.load("data.pt")

model, optimizer = build()
for i, x in enumerate(batches):
    with model.no_sync():
        model(x).sum().backward()
    optimizer.step()
    if i % 8 == 7:
        for parameter in model.parameters():
            dist.all_reduce(parameter.data, dist.ReduceOp.AVG)

model, optimizer = build()
for x in batches:
    model.module(x).sum().backward()
    optimizer.step()
    flat = parameters_to_vector(model.parameters()).detach()
    dist.all_reduce(flat)
    vector_to_parameters(flat / dist.get_world_size(), model.parameters())

model, optimizer = build()
averager = PeriodicModelAverager(period=4)
for x in batches:
    model.module(x).sum().backward()
    optimizer.step()
    averager.average_parameters(model.parameters())

model, optimizer = build()
for x in batches:
    loss = model.module(x).sum()
    loss.backward()
    optimizer.step()  # GW005
    dist.all_reduce(loss.detach())
