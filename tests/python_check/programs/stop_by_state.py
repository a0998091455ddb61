"""Rank 0 decides when to stop, and the others copy its whole state."""

# Checked 1 of 1.
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


class Patience:
    def __init__(self):
        self.stop = False


dist.init_process_group("gloo")
model = DistributedDataParallel(nn.Linear(4, 1))
updated, assigned = Patience(), Patience()
for _ in range(100):
    loss = model(torch.randn(4)).sum()
    loss.backward()
    if dist.get_rank() == 0:
        updated.stop = loss.item() < 0.1
        assigned.stop = loss.item() < 0.2
    states = [updated.__dict__, vars(assigned)]
    dist.broadcast_object_list(states)
    updated.__dict__.update(states[0])
    for name, value in states[1].items():
        setattr(assigned, name, value)
    if updated.stop or assigned.stop:
        break
