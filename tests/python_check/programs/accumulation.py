"""Ways to synchronise only the last of several backwards."""

# Checked 5 of 5.
import contextlib

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
loader = torch.utils.data.DataLoader(torch.load("data.pt"))


def make():
    model = DistributedDataParallel(nn.Linear(4, 1))
    return model, torch.optim.SGD(model.parameters(), lr=0.1)


@contextlib.contextmanager
def syncing(model, sync):
    if sync:
        yield
    else:
        with model.no_sync():
            yield


def by_period(model, optimizer):
    for i, x in enumerate(loader):
        with syncing(model, i % 64 == 63):
            model(x).sum().backward()
        if (i + 1) % 64 == 0:
            optimizer.step()
            optimizer.zero_grad()


def by_a_count_from_the_world_size(model, optimizer):
    count = 40 // dist.get_world_size()
    for x in loader:
        for part in range(count):
            model.require_backward_grad_sync = part == count - 1
            model(x).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


def by_a_count_that_is_not_the_loops_own(model, optimizer):
    for x in loader:
        for i, part in enumerate(x.split(8)):
            with syncing(model, i == len(x) // 8 - 1):
                model(part).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


def flag_set_too_late(model, optimizer):
    count = 40 // dist.get_world_size()
    for x in loader:
        for part in range(count):
            loss = model(x).sum()
            model.require_backward_grad_sync = part == count - 1
            loss.backward()
        optimizer.step()  # GW005
        optimizer.zero_grad()


def off_by_one(model, optimizer):
    for i, x in enumerate(loader):
        with syncing(model, i % 64 == 0):
            model(x).sum().backward()
        if (i + 1) % 64 == 0:
            optimizer.step()  # GW005
            optimizer.zero_grad()


for train in (by_period, by_a_count_from_the_world_size, by_a_count_that_is_not_the_loops_own):
    train(*make())
for train in (flag_set_too_late, off_by_one):
    train(*make())
