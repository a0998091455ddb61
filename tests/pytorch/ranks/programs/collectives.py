"""Ranks that disagree on a collective, one way to a function.

A rank that would hang for ever leaves as soon as the mismatch has been printed, so no test waits for a time.
"""

import os
import sys
import threading

import torch
import torch.distributed as dist
from stage import DDP, RANK, WORLD_SIZE, batch, fit, has_shown, normed, plain, play, wait_until, wrapped

LAST = WORLD_SIZE - 1


def leave_once_told():
    threading.Thread(target=lambda: (wait_until(lambda: has_shown("  fix: ")), os._exit(3)), daemon=True).start()


class Skipping(torch.nn.Linear):
    def __init__(self):
        super().__init__(4, 4)
        self.extra = torch.nn.Linear(4, 4, bias=False)

    def forward(self, x):
        return super().forward(x if RANK else self.extra(x))


def validation_on_one_rank(without_barrier=False):
    model, optimizer = wrapped(normed)
    for _ in range(2):
        fit(model, optimizer)
        if RANK == 0:
            with torch.no_grad():
                model(batch())  # write
        if not without_barrier:
            dist.barrier()


def uneven_inputs(then_barrier=False, then_metric=False, then_destroy=False, with_buffers=False):
    model, optimizer = wrapped(normed if with_buffers else plain)
    for _ in range(3 + (RANK == LAST)):
        loss = model(batch()).sum()  # forward
        loss.backward()  # write
        optimizer.step()
    if then_barrier:
        dist.barrier()
    if then_metric:
        dist.all_reduce(loss.detach())
    if then_destroy:
        dist.destroy_process_group()


def metric_on_one_rank():
    model, optimizer = wrapped(normed)
    for _ in range(2):
        fit(model, optimizer)
        if RANK == 0:
            dist.all_reduce(torch.ones(1))  # write


def barrier_after_a_new_best():
    model, optimizer = wrapped(normed)
    for _ in range(2):
        fit(model, optimizer)
        accuracy, best = 1 - RANK, 0.5
        if accuracy > best:
            dist.barrier()  # write


def layer_skipped_on_one_rank():
    model = DDP(Skipping())
    model(batch()).sum().backward()  # write
    dist.barrier()


def sharded_tensor_gathered_on_one_rank():
    from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

    weight = distribute_tensor(batch(), init_device_mesh("cpu", (WORLD_SIZE,)), [Shard(0)])
    if RANK == 0:
        weight.full_tensor()  # write
    dist.barrier()


def wrapping_on_one_rank():
    if RANK == 0:
        DDP(plain())  # write
    dist.barrier()


def arguments_differ(size=False, dtype=False, operation=False, root=False):
    values = torch.ones(4 + RANK * size, dtype=torch.int32 if dtype and RANK else torch.float32)
    how = dist.ReduceOp.MAX if operation and RANK else dist.ReduceOp.SUM
    dist.broadcast(values, RANK) if root else dist.all_reduce(values, how)  # write


def swapped_order():
    loss, count = torch.ones(1), torch.zeros(1)
    if RANK == 0:
        dist.all_reduce(loss)
        dist.all_reduce(count)
    else:
        dist.all_reduce(count)
        dist.all_reduce(loss)


def mismatch_in_a_subgroup():
    pair = dist.new_group([1, 2])
    if RANK == 2:
        dist.all_reduce(torch.ones(2), group=pair)  # write
    dist.barrier(pair if RANK else None)


def wrong_group():
    other = dist.new_group(list(range(WORLD_SIZE)))
    if RANK == 0:
        dist.all_reduce(torch.ones(2), group=other)  # write
    dist.barrier()


def both_receive():
    dist.recv(torch.ones(2), 1 - RANK)  # write


def send_meets_barrier():
    if RANK == 0:
        dist.send(torch.ones(2), 1)  # write
    dist.barrier()


def slow_rank(for_ever=False):
    """Rank 1 goes on only when the thread of rank 0 has compared the ranks several times."""
    model, optimizer = wrapped(normed)
    fit(model, optimizer)
    if RANK == 1:
        wait_until(lambda: not for_ever and os.path.exists("compared"))  # busy
    else:
        count_comparisons()
    fit(model, optimizer)


def count_comparisons():
    from gradwatch._ranks import watch

    compare, calls = watch.Watch._compare, []

    def counted(self, status):
        compare(self, status)
        calls.extend(filter(None, [status.wait]))
        if len(calls) == 2:
            open("compared", "w").close()

    watch.Watch._compare = counted


def rank_fails(by_exit=False, by_signal=False, in_finally=False):
    model, optimizer = wrapped()
    fit(model, optimizer)
    try:
        if RANK == 1:
            os.kill(os.getpid(), 9) if by_signal else sys.exit(2) if by_exit else [].pop()
        fit(model, optimizer)
    finally:
        if in_finally:
            dist.destroy_process_group()


if os.environ.get("LEAVE_ONCE_TOLD"):
    leave_once_told()
play(globals())
