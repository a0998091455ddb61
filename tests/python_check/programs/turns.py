"""The ranks share out the batches, and only the first few are followed."""

# Checked 1 of 1.
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
rank = dist.get_rank()
model = DistributedDataParallel(nn.Linear(4, 1))
for i, x in enumerate(torch.load("data.pt")):
    if i % dist.get_world_size() == rank:
        model(x).sum().backward()
