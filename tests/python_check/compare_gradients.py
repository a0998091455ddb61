"""compare_gradients.py RANK STORE [ORIGINAL FIXED]...: one of two ranks, which fails unless each pair trains alike.

The original runs with a copy of each tensor that it saves, which no write can reach, and so gives the true gradients.
"""

import runpy
import sys

import torch
import torch.distributed as dist

rank, store, *scripts = sys.argv[1:]
dist.init_process_group("gloo", init_method=f"file://{store}", rank=int(rank), world_size=2)
dist.init_process_group = dist.destroy_process_group = lambda *arguments, **options: None
seen = []


def record_steps(optimizer_class):
    step = optimizer_class.step

    def recording(self, *arguments):
        seen.extend(p.grad.clone() for group in self.param_groups for p in group["params"] if p.grad is not None)
        return step(self, *arguments)

    optimizer_class.step = recording


def gradients_of(script):
    seen.clear()
    torch.manual_seed(0)
    runpy.run_path(script, run_name="__main__")
    return list(seen)


for optimizer_class in (torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW):
    record_steps(optimizer_class)
for original, fixed in zip(scripts[::2], scripts[1::2]):
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: tensor.detach().clone(), lambda copy: copy):
        expected = gradients_of(original)
    assert expected, original
    found = gradients_of(fixed)
    torch.testing.assert_close(found, expected, msg=lambda text, fixed=fixed: f"{fixed}: {text}")
    own = torch.cat([gradient.flatten() for gradient in found])
    of_rank_0 = own.clone()
    dist.broadcast(of_rank_0, 0)
    assert torch.equal(own, of_rank_0), f"{fixed}: the gradients were not averaged"
