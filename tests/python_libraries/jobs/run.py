"""One of two ranks. Runs each scenario of the named files on the real libraries, and writes down what went wrong."""

import importlib
import json
import os
import sys

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

sync_buffers = DistributedDataParallel._sync_buffers


def sync_buffers_and_bump(wrapper):
    """Up to PyTorch 2.11 the broadcast bumped the versions, so that a backward that needs an older buffer raises."""
    sync_buffers(wrapper)
    torch.autograd.graph.increment_version(wrapper.modules_buffers)


def observe(scenario):
    communicated = []

    def on_all_ranks(action):
        before = dist.group.WORLD._get_sequence_number_for_group()
        action()
        communicated.append(dist.group.WORLD._get_sequence_number_for_group() > before)

    scenario.__globals__["on_rank_zero"] = on_all_ranks
    try:
        model = scenario()
    except RuntimeError as error:
        if "modified by an inplace operation" not in str(error):
            raise
        return "raises"
    if model is not None:
        mine = torch.cat([parameter.detach().flatten() for parameter in model.parameters()])
        both = [torch.empty_like(mine) for _ in range(2)]
        dist.all_gather(both, mine)
        if not torch.equal(*both):
            return "drifts"
    return "hangs" if any(communicated) else "trains"


DistributedDataParallel._sync_buffers = sync_buffers_and_bump
dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=int(os.environ["RANK"]), world_size=2)
torch.manual_seed(dist.get_rank())
outcomes = {}
for name in sys.argv[1:]:
    module, function = name.split(".")
    outcomes[name] = observe(getattr(importlib.import_module(module), function))
with open(f"outcomes{dist.get_rank()}.json", "w") as file:
    json.dump(outcomes, file)
