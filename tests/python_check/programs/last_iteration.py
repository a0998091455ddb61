"""Loops that synchronise, or free the graph, only in a last iteration that is not followed."""

# Checked 8 of 8.
import contextlib
import itertools

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
loader = torch.utils.data.DataLoader(torch.load("data.pt"))


def by_position(model, optimizer):
    for batch in loader:
        for i, x in enumerate(batch.chunk(8)):
            with model.no_sync() if i < 7 else contextlib.nullcontext():
                model(x).sum().backward()
        optimizer.step()


def by_a_slice_of_the_loader(model, optimizer):
    for i, x in enumerate(itertools.islice(loader, 16)):
        model.require_backward_grad_sync = i == 15
        model(x).sum().backward()
    optimizer.step()


def by_a_list_of_contexts(model, optimizer):
    for context in [model.no_sync] * 15 + [contextlib.nullcontext]:
        with context():
            model(torch.randn(4)).sum().backward()
    optimizer.step()


def by_what_is_left(model, optimizer):
    parts = list(torch.randn(64, 4).split(4))
    while parts:
        x = parts.pop()
        with model.no_sync() if parts else contextlib.nullcontext():
            model(x).sum().backward()
    optimizer.step()


def never(model, optimizer):
    for batch in loader:
        for x in batch.chunk(8):
            with model.no_sync():
                model(x).sum().backward()
        optimizer.step()  # GW005


def retains_until_the_last_row(model, optimizer):
    for x in loader:
        y = model.module(x)
        for i in range(len(y)):
            y[i].sum().backward(retain_graph=i != len(y) - 1)


def retains_until_the_last_block(model, optimizer):
    for x in loader:
        y = model.module(x)
        for i in range(0, len(y), 4):
            y[i : i + 4].sum().backward(retain_graph=i + 4 < len(y))


def retains_nothing(model, optimizer):
    for x in loader:
        y = model.module(x)
        for i in range(len(y)):
            y[i].sum().backward()  # GW006


for train in (by_position, by_a_slice_of_the_loader, by_a_list_of_contexts, by_what_is_left, never):
    wrapped = DistributedDataParallel(nn.Linear(4, 1))
    train(wrapped, torch.optim.SGD(wrapped.parameters(), lr=0.1))
for train in (retains_until_the_last_row, retains_until_the_last_block, retains_nothing):
    train(DistributedDataParallel(nn.Linear(4, 1)), None)
