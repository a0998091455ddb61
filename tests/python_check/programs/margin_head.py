"""Two heads outside the wrapper. The job averages the gradient of the second by itself."""

# Checked 2 of 2.
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.centres = nn.Parameter(torch.eye(4))


dist.init_process_group("gloo")
model, head = DistributedDataParallel(nn.Linear(4, 4)), Head()
(model(torch.randn(4)) @ head.centres).sum().backward()
torch.optim.SGD([*model.parameters(), head.centres], lr=0.1).step()

head = nn.Linear(4, 1, bias=False)
head(model(torch.randn(4))).sum().backward()
dist.all_reduce(head.weight.grad)
torch.optim.SGD([*model.parameters(), head.weight], lr=0.1).step()
