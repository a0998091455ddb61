"""Collectives under conditions on a loss. Only one of the rank's own shard can part the ranks."""

# Checked 2 of 2.
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler

dist.init_process_group("gloo")
model = DistributedDataParallel(nn.Linear(4, 1))
data = torch.load("data.pt")
shard, whole = DataLoader(data, sampler=DistributedSampler(data)), DataLoader(data)


@torch.no_grad()
def error_on(loader):
    return sum((model.module(x.cuda()) - y).abs().mean() for x, y in loader)


for x, y in shard:
    (model(x) - y).abs().mean().backward()

reduced = error_on(shard)
dist.all_reduce(reduced)
own = error_on(shard)
gathered = [own.clone() for _ in range(dist.get_world_size())]
dist.all_gather(gathered, own)
if error_on(whole).item() < 0.1 or reduced < 0.1 or torch.stack(gathered).mean() < 0.1:
    dist.barrier()

moved = error_on(shard)
dist.all_reduce(moved.float().cuda())
if moved.item() < 0.1:
    dist.barrier()

with model.join():
    for x, _ in shard:
        loss = model(x).sum()
        loss.backward()
        if loss.item() < 0.1:
            break

if torch.load("mode.pt"):
    if error_on(shard).item() < 0.1:
        dist.barrier()  # GW007
elif error_on(shard) < 0.1:
    dist.barrier()  # GW007
