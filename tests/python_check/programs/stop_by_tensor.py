"""Rank 0 keeps its flag, and the others read it from a tensor."""

# Checked 1 of 1.
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
rank = dist.get_rank()
model = DistributedDataParallel(nn.Linear(4, 1))
for _ in range(100):
    loss = model(torch.randn(4)).sum()
    loss.backward()
    stop = rank == 0 and loss.item() < 0.1
    sent = torch.tensor(int(stop))
    dist.broadcast(sent, 0)
    if rank != 0:
        stop = sent.item() > 0
    if stop:
        break
