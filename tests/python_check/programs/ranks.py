"""A rare branch of a long loop is reached, and leaving by sys.exit hides nothing."""

# Checked 1 of 1.
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def main():
    dist.init_process_group("gloo")
    model = DistributedDataParallel(nn.Linear(4, 1))
    writer = open("log.txt", "w") if dist.get_rank() == 0 else None  # noqa: SIM115
    for step in range(100_000):
        model(torch.randn(4)).sum().backward()
        if writer is not None:
            writer.write("step")
        if step > 0 and step % 5000 == 0 and writer:
            dist.barrier()  # GW007
    return 0


if __name__ == "__main__":
    sys.exit(main())
