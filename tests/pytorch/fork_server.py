"""Imports torch once, and forks fresh processes for each job that it reads from stdin. It first prints torch's version.

Importing torch takes seconds. Each forked rank still attaches its own recorder, with its own settings.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import sys

import torch

TIME_LIMIT = 900


def keep_destroyed_groups():
    """PyTorch 2.13 can hang when it frees a gloo group: it holds the GIL and joins a thread that waits for the GIL."""
    destroy, kept = torch.distributed.destroy_process_group, []

    def destroy_and_keep(*args, **kwargs):
        kept.append(torch.distributed.group.WORLD)
        destroy(*args, **kwargs)

    torch.distributed.destroy_process_group = destroy_and_keep


def run_rank(job, rank):
    signal.alarm(TIME_LIMIT)
    os.chdir(job["folder"])
    for descriptor, suffix in ((1, "out"), (2, "err")):
        os.dup2(os.open(f"rank{rank}.{suffix}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    os.environ.update(job["env"], RANK=str(rank), WORLD_SIZE=str(job["ranks"]))
    sys.argv = job["command"]
    sys.path[0] = os.path.dirname(sys.argv[0])
    if job["recorder"]:
        sys.path.append(job["recorder"])
        sys.dont_write_bytecode = False  # or each job compiles the recorder
        from gradwatch import _startup as startup

        startup.watch_for_torch()
        sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode)
    else:
        keep_destroyed_groups()
    runpy.run_path(sys.argv[0], run_name="__main__")


def run_rank_and_exit(job, rank):
    """Ends as the interpreter would, but for tearing torch down, which is slow."""
    status = 0
    try:
        run_rank(job, rank)
    except SystemExit as request:
        status = request.code
    except BaseException as error:
        sys.last_value, status = error, 1
        sys.excepthook(*sys.exc_info())
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main():
    torch.optim.SGD([torch.zeros(1)], lr=1)  # the first optimizer imports much more
    atexit._clear()
    gc.freeze()  # or each job walks torch's objects, and so copies their pages
    print(json.dumps([int(part) for part in torch.__version__.split(".")[:2]]), flush=True)
    for line in sys.stdin:
        job, children = json.loads(line), []
        for rank in range(job["ranks"]):
            children.append(os.fork() or run_rank_and_exit(job, rank))
        print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
