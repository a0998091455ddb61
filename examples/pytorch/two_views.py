"""Contrastive training in the style of SimCLR, on two CPU ranks. docs/walkthrough.md finds its fault and mends it."""

import tempfile

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP


def train(rank, store):
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
    torch.manual_seed(rank)
    model = DDP(nn.Sequential(nn.Linear(16, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 8)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(20):
        view1, view2 = torch.randn(12, 16) + 0.1 * torch.randn(2, 12, 16)
        first = model(view1)
        second = model(view2)
        loss = F.cross_entropy(first @ second.t(), torch.arange(12))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    if rank == 0:
        print(f"final loss {loss.item():.3f}")
    dist.barrier()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(train, (f"file://{folder}/store",), nprocs=2, start_method="fork")
