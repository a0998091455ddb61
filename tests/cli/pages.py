"""Whole programs around the Python examples of the rules' pages."""

import re

PRELUDE = """
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.checkpoint import checkpoint

def network():
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 4))

def critic_loss(score):
    return score.sum()

def generator_loss(score):
    return -score.sum()

{model}
critic, generator, trunk, head1, head2 = network(), network(), network(), network(), network()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
critic_optimizer = torch.optim.SGD(critic.parameters(), 0.1)
x = torch.randn(8, 4, requires_grad=True)
y = view1 = view2 = noise = validation_batch = torch.randn(8, 4)
"""
ALONE = "model = network()"
WRAPPED = (
    'dist.init_process_group("gloo")\ntorch.manual_seed(dist.get_rank())\nmodel = DistributedDataParallel(network())'
)
NEEDS_RANKS = {"GW001", "GW005", "GW007", "GW008", "GW010"}


def python_programs(gradwatch, code):
    """The example, and its fix."""
    prelude = PRELUDE.format(model=WRAPPED if code in NEEDS_RANKS else ALONE)
    page = gradwatch("rules", "--language", "python", code).stdout
    return [prelude + snippet for snippet in re.findall(r"```python\n(.*?)```", page, re.DOTALL)]
