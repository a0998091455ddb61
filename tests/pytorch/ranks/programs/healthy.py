"""Correct jobs that look like faults. Each function returns tensors, of which a digest is printed."""

import contextlib
import copy
import gc
import hashlib
import io
import os
import pickle
import random
import sys
import weakref

import torch
import torch.distributed as dist
from stage import DDP, IS_CURRENT, RANK, WORLD_SIZE, batch, fit, normed, plain, play, sgd, wrapped
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, post_localSGD_hook, powerSGD_hook
from torch.distributed.algorithms.join import Join
from torch.distributed.algorithms.model_averaging.averagers import PeriodicModelAverager
from torch.distributed.nn import functional as differentiable
from torch.distributed.optim import PostLocalSGDOptimizer, ZeroRedundancyOptimizer
from torch.utils.checkpoint import checkpoint

JOBS = []


def job(function):
    JOBS.append(function)
    return function


def alike(make):
    """The same values on every rank."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(99)
        return make()


def own_group():
    """Rank 0 is alone, and the others are together."""
    groups = dist.new_group([0]), dist.new_group(list(range(1, WORLD_SIZE)))
    return groups[RANK > 0]


@job
def branches_on_the_rank():
    values = torch.full((3,), float(RANK))
    if RANK == 0:
        dist.gather(values, [torch.empty(3) for _ in range(WORLD_SIZE)])
        dist.barrier()
    else:
        dist.gather(values)
        dist.barrier()
    for turn in range(WORLD_SIZE):
        if turn == RANK:
            dist.all_reduce(values)
        else:
            dist.all_reduce(torch.zeros(3))
    dist.broadcast(values.view(torch.uint8) if RANK else values, 0)
    objects = [None] * WORLD_SIZE
    dist.all_gather_object(objects, "x" * 100 * RANK)
    dist.broadcast_object_list(objects, 1)
    dist.scatter(values, [torch.ones(3)] * WORLD_SIZE if RANK == 1 else None, src=1)
    dist.reduce(values, 1, dist.ReduceOp.MAX, async_op=True).wait()
    return [values]


@job
def random_calls_on_random_groups():
    """More than a board holds, some asynchronous, with messages between them."""
    chance, everyone = random.Random(7), list(range(WORLD_SIZE))
    groups = [(members, dist.new_group(members)) for members in (everyone, everyone[:2], everyone[-2:])]
    values, works = [], []
    for _ in range(200):
        (members, group), kind = chance.choice(groups), chance.randrange(4)
        (source, target), is_async = chance.sample(members, 2), chance.random() < 0.3
        values.append(torch.full((chance.randint(1, 5),), float(RANK)))
        if RANK not in members:
            continue
        if kind == 0:
            works.append(dist.all_reduce(values[-1], group=group, async_op=is_async))
        elif kind == 1:
            works.append(dist.broadcast(values[-1], source, group, async_op=is_async))
        elif kind == 2:
            dist.barrier(group)
        elif RANK in (source, target):
            dist.send(values[-1], target, group) if source == RANK else dist.recv(values[-1], source, group)
    for work in filter(None, works):
        work.wait()
    return values


@job
def rank_zero_goes_first():
    if RANK > 0:
        dist.barrier()
    model = plain()
    if RANK == 0:
        dist.barrier()
    return model.parameters()


@job
def messages_between_some_ranks():
    model, optimizer = wrapped(normed)
    values = torch.full((2,), float(RANK))
    for step in range(3):
        fit(model, optimizer, 1)
        if RANK < 2:
            dist.send(values, 1, tag=step) if RANK == 0 else dist.recv(values, 0 if step else None, tag=step)
        dist.monitored_barrier()
        ring = (dist.isend, values.clone(), RANK + 1), (dist.irecv, values, RANK - 1)
        for work in dist.batch_isend_irecv([dist.P2POp(op, data, peer % WORLD_SIZE) for op, data, peer in ring]):
            work.wait()
    return [values]


@job
def replicas_within_subgroups():
    model, optimizer = wrapped(normed, process_group=own_group())
    fit(model, optimizer, 3 + (RANK > 0))
    return model.parameters()


@job
def evaluation_on_one_rank():
    for buffers in (True, False):
        model, optimizer = wrapped(normed if buffers else plain)
        for _ in range(2):
            fit(model.train(), optimizer)
            with torch.set_grad_enabled(not buffers):
                for _ in range(2 * (RANK == 0)):
                    (model.module if buffers else model).eval()(batch())
            dist.barrier()
        yield from model.parameters()


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk, self.heads = normed(), nn.ModuleList(nn.Linear(4, 4) for _ in range(3))

    def forward(self, x):
        return self.heads[RANK % 2](self.trunk(x))


@job
def uneven_inputs_under_join():
    for make, options in ((normed, {}), (Branches, {"find_unused_parameters": True}), (plain, {"bucket_cap_mb": 1e-5})):
        model, optimizer = wrapped(make, **options)
        if make is plain:
            model.register_comm_hook(None, default_hooks.allreduce_hook)
        for _ in range(2):
            with model.join():
                fit(model, optimizer, 1 + 2 * RANK)
        fit(model, optimizer)
        yield from model.parameters()


@job
def sharded_optimizer_under_join():
    model = DDP(normed())
    optimizer = ZeroRedundancyOptimizer(model.parameters(), torch.optim.Adam, lr=0.01)
    fit(model, optimizer)
    with Join([model, optimizer]):
        fit(model, optimizer, 1 + RANK)
    optimizer.consolidate_state_dict()
    return model.parameters()


@job
def compressing_hooks():
    state = powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2, min_compression_rate=0.5)
    for arguments in ((None, default_hooks.fp16_compress_hook), (state, powerSGD_hook.powerSGD_hook)):
        model, optimizer = wrapped()
        model.register_comm_hook(*arguments)
        fit(model, optimizer, 5)
        yield from model.parameters()


class Twice(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.block, self.never = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        x = checkpoint(self.block, self.stem(x), use_reentrant=True)
        return checkpoint(self.block, x, use_reentrant=True)


@job
def static_graph_with_repeated_and_unused_parameters():
    model, optimizer = wrapped(Twice, static_graph=True)
    fit(model, optimizer, 5)
    return model.parameters()


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        return self.left(x), self.right(x)


@job
def one_backward_for_each_half():
    model, optimizer = wrapped(Pair)
    for _ in range(3):
        for output in model(batch()):
            output.square().mean().backward()
        optimizer.step()
    return model.parameters()


@job
def rank_that_has_no_data_touches_every_parameter():
    model, optimizer = wrapped()
    for _ in range(3):
        output = model(batch())
        (output.sum() if RANK else 0 * sum(parameter.sum() for parameter in model.parameters())).backward()
        optimizer.step()
    return model.parameters()


def average_in_place(parameters):
    for parameter in parameters:
        dist.all_reduce(parameter.data)
        parameter.data /= WORLD_SIZE


def average_flat(parameters):
    flat = nn.utils.parameters_to_vector(parameters).detach()
    dist.all_reduce(flat)
    nn.utils.vector_to_parameters(flat / WORLD_SIZE, parameters)


@job
def local_sgd_by_hand():
    for average, period, is_direct in ((average_in_place, 1, True), (average_flat, 3, True), (average_flat, 20, False)):
        model, optimizer = wrapped()
        for step in range(1, 2 * period + 2):
            with contextlib.nullcontext() if is_direct else model.no_sync():
                fit(model.module if is_direct else model, optimizer, 1)
            if step % period == 0:
                average(list(model.parameters()))
        yield from model.parameters()


@job
def signs_exchanged_and_copied_back():
    model, optimizer = wrapped()
    for _ in range(3):
        optimizer.zero_grad()
        with model.no_sync():
            model(batch()).square().mean().backward()
        for parameter in model.parameters():
            rows = parameter.grad.sign().sum(-1, keepdim=True)
            dist.all_reduce(rows)
            parameter.grad.data.copy_(rows.expand_as(parameter))
        optimizer.step()
    return model.parameters()


class AveragingSGD(torch.optim.SGD):
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            dist.all_reduce(parameter.grad)
        super().step()


@job
def optimizer_that_averages():
    model = DDP(plain())
    with model.no_sync():
        fit(model, AveragingSGD(model.parameters(), 0.1))
    return model.parameters()


@job
def weights_perturbed_for_a_second_pass():
    """Sharpness-aware minimisation, in which each rank perturbs by its own gradients."""
    model, optimizer = wrapped()
    for _ in range(3):
        x, kept = batch(), [parameter.detach().clone() for parameter in model.parameters()]
        with model.no_sync():
            model(x).square().mean().backward()
        for parameter in model.parameters():
            parameter.data += 0.05 * parameter.grad
        optimizer.zero_grad()
        model(x).square().mean().backward()
        for parameter, value in zip(model.parameters(), kept):
            parameter.data.copy_(value)
        optimizer.step()
    return model.parameters()


def fit_with_head(head, loss_of, before_step=lambda: None):
    model = DDP(plain())
    optimizer = sgd(model, head)
    for _ in range(3):
        optimizer.zero_grad()
        loss_of(model(batch())).backward()
        before_step()
        optimizer.step()
    return head.parameters()


@job
def parameters_outside_the_wrapper():
    by_hand, hooked, shard, same = (alike(lambda: nn.Linear(4, 2, bias=False)) for _ in range(4))
    hooked.weight.register_hook(lambda gradient: differentiable.all_reduce(gradient))
    yield from fit_with_head(by_hand, lambda y: by_hand(y).sum(), lambda: dist.all_reduce(by_hand.weight.grad))
    yield from fit_with_head(hooked, lambda y: hooked(y).sum())
    yield from fit_with_head(shard, lambda y: shard(differentiable.all_reduce(y)).sum() * (1 + RANK))
    yield from fit_with_head(same, lambda y: y.sum() + same.weight.square().sum())


@job
def parameters_that_ddp_was_told_to_ignore():
    module = alike(plain)
    DDP._set_params_and_buffers_to_ignore_for_model(module, ["2.weight", "2.bias"])
    model = DDP(module)
    fit(model, sgd(model))
    return model.parameters()


@job
def copies_and_probes_with_optimizers_of_their_own():
    model, optimizer = wrapped()
    probe = nn.Linear(4, 1)
    for _ in range(3):
        adapted = copy.deepcopy(model.module)
        fit(adapted, sgd(adapted), 2)
        fit(model, optimizer, 1)
        if RANK == 0:
            fit(probe, sgd(probe), 1)
    return model.parameters()


@job
def gradients_from_autograd_grad():
    """Averaged by hand, and then only looked at while those of a backward are clipped or replaced."""
    model, optimizer = wrapped()
    parameters = list(model.parameters())
    for average in (average_in_place, average_flat):
        for parameter, gradient in zip(parameters, torch.autograd.grad(model.module(batch()).sum(), parameters)):
            parameter.grad = gradient.contiguous()
        average([parameter.grad for parameter in parameters])
        optimizer.step()
    for is_replaced in (False, True):
        optimizer.zero_grad()
        model(batch()).sum().backward()
        torch.autograd.grad(model.module(batch()).sum(), parameters)
        nn.utils.clip_grad_norm_(parameters, 0.1)
        parameters[0].grad = parameters[0].grad.clone() if is_replaced else parameters[0].grad
        optimizer.step()
    return parameters


@job
def two_optimizers_for_one_model():
    model = DDP(plain())
    optimizers = sgd(model.module[0]), sgd(model.module[2])
    for _ in range(3):
        model(batch()).square().mean().backward()
        for optimizer in optimizers:
            optimizer.step()
    return model.parameters()


@job
def model_pickled_right_after_wrapping():
    saved = io.BytesIO()
    torch.save(DDP(plain()).module, saved, pickle_module=pickle)
    return [torch.tensor(b"gradwatch" in saved.getvalue())]


@job
def models_are_freed():
    """Also one that refers back to its wrapper, and one whose wrapper was never called."""
    (model, optimizer), idle = wrapped(), DDP(plain())
    model.module.trainer = [model]
    fit(model, optimizer)
    weights = [weakref.ref(wrapper.module[0].weight) for wrapper in (model, idle)]
    del model, optimizer, idle
    gc.collect()
    gc.collect()
    return [torch.tensor([weight() is None for weight in weights])]


@job
def group_made_again():
    for name in ("first", "second"):
        dist.destroy_process_group()
        dist.init_process_group("gloo", f"file://{os.getcwd()}/{name}", rank=RANK, world_size=WORLD_SIZE)
        model, optimizer = wrapped(normed if name == "first" else plain)
        fit(model, optimizer)
        dist.barrier()
        yield from model.parameters()


@job
def local_sgd_of_pytorch():
    """Last, since nothing is suspected once the job has made an averager."""
    model = DDP(plain())
    state = post_localSGD_hook.PostLocalSGDState(None, own_group(), start_localSGD_iter=2)
    model.register_comm_hook(state, post_localSGD_hook.post_localSGD_hook)
    fit(model, PostLocalSGDOptimizer(sgd(model), PeriodicModelAverager(period=4, warmup_steps=2)), 9)
    return model.parameters()


def every_job(**chosen):
    for function in JOBS:
        if not chosen or function.__name__ in chosen:
            print("running", function.__name__, file=sys.stderr)
            values = [tensor.tolist() for tensor in function()]
            print(function.__name__, hashlib.sha256(repr(values).encode()).hexdigest())
    dist.barrier()
    print("collectives", dist.group.WORLD._get_sequence_number_for_group() * IS_CURRENT)


play(globals())
