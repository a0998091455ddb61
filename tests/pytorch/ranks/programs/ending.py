"""A job that frees its DDP wrapper after its process group, while one of gloo's threads still needs the interpreter."""

import threading
import time
import weakref
from pathlib import Path

import torch
import torch.distributed as dist
from stage import RANK, fit, play, wait_until, wrapped


def free_wrapper_last():
    model, optimizer = wrapped()
    fit(model, optimizer)
    wrapper, group, has_started = weakref.ref(model), weakref.ref(dist.group.WORLD), threading.Event()

    def outlast_wrapper(_future):
        has_started.set()
        wait_until(lambda: wrapper() is None)
        time.sleep(0.3)  # lets the job reach the join, where it would hang

    if RANK == 0:  # the collective cannot end before the callback is in place, so gloo's thread runs that
        dist.all_reduce(torch.ones(1), async_op=True).get_future().then(outlast_wrapper)
        Path("waiting").touch()
        has_started.wait()
    else:
        wait_until(Path("waiting").exists)
        dist.all_reduce(torch.ones(1))
    dist.destroy_process_group()
    del model
    print("freed" if group() is None else "kept")


play(globals())
