"""Which losses count is read from a file, so no head is known to be unused."""

# Checked 1 of 1.
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


class Heads(nn.Module):
    def __init__(self):
        super().__init__()
        self.boxes, self.labels = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        return {"boxes": self.boxes(x).sum(), "labels": self.labels(x).sum()}


dist.init_process_group("gloo")
model = DistributedDataParallel(Heads())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
weights = torch.load("weights.pt")
for x in torch.load("data.pt"):
    losses = model(x)
    sum(losses[name] * weights[name] for name in losses if name in weights).backward()
    optimizer.step()
