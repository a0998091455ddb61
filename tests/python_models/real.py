"""Reads {name: source}, runs each on one rank of this interpreter's PyTorch, and prints {name: outcome}.

An outcome is "stale" or "freed" if backward raised that error, and else {"value": repr(value)} with the program's
global `value`.
"""

import json
import os
import sys
import warnings

import torch
import torch.distributed as dist

ERRORS = {"modified by an inplace operation": "stale", "through the graph a second time": "freed"}


def outcome(name, source):
    names = {"__name__": "__main__"}
    torch.manual_seed(0)
    try:
        exec(compile(source, name, "exec"), names)
    except RuntimeError as error:
        for words, kind in ERRORS.items():
            if words in str(error):
                return kind
        raise
    finally:
        torch.set_grad_enabled(True)
    return {"value": repr(names.get("value"))}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    json.dump({name: outcome(name, source) for name, source in json.load(sys.stdin).items()}, sys.stdout)
