"""Rank 0 keeps the flag that it sends, and all clocks run. The ranks agree, so a fault is still a finding."""

# Checked 1 of 1.
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
rank = dist.get_rank()
model = DistributedDataParallel(nn.Linear(4, 1))
for _ in range(100):
    start = time.time()
    loss = model(torch.randn(4)).sum()
    loss.backward()
    if start and time.time() - start > 0:
        dist.barrier()
    stop = rank == 0 and loss.item() < 0.1
    sent = [stop]
    dist.broadcast_object_list(sent)
    if rank != 0:
        stop = sent[0]
    if stop:
        break
if rank % dist.get_world_size() == 0:
    dist.barrier()  # GW007
