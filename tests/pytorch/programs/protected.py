"""Runs a program, and prints a digest of every parameter that its optimizers hold.

With --clone, each tensor is copied as it is saved and unpacked, which gives the true gradients whatever is overwritten.
"""

import contextlib
import hashlib
import runpy
import sys

import torch

digest = hashlib.sha256()
create = torch.optim.Optimizer.__init__
optimizers = []


def remember(optimizer, *args, **kwargs):
    create(optimizer, *args, **kwargs)
    optimizers.append(optimizer)


def without_checkpoints(function, *args, use_reentrant=None):
    return function(*args)


hooks = contextlib.nullcontext()
if "--clone" in sys.argv:
    import torch.utils.checkpoint

    torch.utils.checkpoint.checkpoint = without_checkpoints
    hooks = torch.autograd.graph.saved_tensors_hooks(lambda saved: saved.detach().clone(), torch.clone)
torch.optim.Optimizer.__init__ = remember
with hooks:
    runpy.run_path(sys.argv[1], run_name="__main__")
parameters = [parameter for each in optimizers for group in each.param_groups for parameter in group["params"]]
assert parameters
for parameter in parameters:
    digest.update(repr(parameter.tolist()).encode())
print(digest.hexdigest())
