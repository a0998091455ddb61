"""Plays conformance scenarios as they are, and with each save cloned. Prints those whose gradients differ by a bit."""

import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist

sys.path.append(str(Path(__file__).parents[2] / "conformance"))
import oracle  # noqa: E402

dist.init_process_group("gloo")
different, compared = [], 0
for scenario in oracle.read(sys.argv[1]):
    found, _, error = oracle.play(scenario)
    true, _, _ = oracle.play(scenario, oracle.saving(lambda saved: saved.detach().clone()))
    compared += len(true)
    if error or not all(torch.equal(found[step], true[step]) for step in true):
        different.append(scenario["id"])
print(json.dumps({"different": different, "compared": compared}))
dist.barrier()
