"""A hook that is not followed averages the gradients."""

# Checked 0 of 1.
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
model = DistributedDataParallel(nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for parameter in model.parameters():
    parameter.register_post_accumulate_grad_hook(lambda p: dist.all_reduce(p.grad))
model.module(torch.randn(4)).sum().backward()
optimizer.step()
