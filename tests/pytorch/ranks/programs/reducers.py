"""Faults around DDP's reducer, one to a function."""

import gc
import sys

import torch
import torch.distributed as dist
from stage import DDP, RANK, WORLD_SIZE, batch, fit, plain, play, sgd, wrapped
from torch import nn
from torch.utils.checkpoint import checkpoint


def bypass(same_data=False, late=False):
    model, optimizer = wrapped()
    if same_data:
        torch.manual_seed(0)
    fit(model, optimizer, 37 * late)
    for _ in range(3):
        optimizer.zero_grad()
        loss = model.module(batch()).square().mean()  # forward
        loss.backward()  # backward
        optimizer.step()  # write


def bypass_that_goes_on():
    model, optimizer = wrapped()
    for _ in range(40):
        model.module(batch()).sum().backward()  # backward
        optimizer.step()  # write
    print("the end", file=sys.stderr)


def wrapper_dropped():
    model = plain()
    DDP(model)
    gc.collect()
    model(batch()).sum().backward()  # backward
    sgd(model).step()  # write


def bypass_in_a_closure():
    model, optimizer = wrapped()

    def closure():
        model.module(batch()).sum().backward()  # backward

    for _ in range(3):
        optimizer.step(closure)  # write


def accumulation_that_never_syncs():
    model, optimizer = wrapped()
    with model.no_sync():
        loss = model(batch()).square().mean()  # forward
    loss.backward()  # backward
    dist.all_reduce(loss.detach())
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()  # write


def parameters_gathered_only_to_look():
    model, optimizer = wrapped()
    for _ in range(2):
        model.module(batch()).sum().backward()  # backward
        optimizer.step()  # write
        flat = nn.utils.parameters_to_vector(model.parameters()).detach()
        dist.all_gather([torch.empty_like(flat) for _ in range(WORLD_SIZE)], flat)


def one_row_averaged():
    model, optimizer = wrapped()
    model.module(batch()).square().sum().backward()  # backward
    for parameter in model.parameters():
        dist.all_reduce(parameter.grad[:1])
    optimizer.step()  # write


def second_backward_of_two():
    model, optimizer = wrapped()
    first, second = model(batch()), model(batch())
    first.sum().backward()
    second.square().sum().backward()  # backward
    optimizer.step()  # write


def assigned(in_place=False):
    model, optimizer = wrapped()
    fit(model, optimizer, in_place)
    for _ in range(3):
        gradients = torch.autograd.grad(model(batch()).sum(), list(model.parameters()))  # backward
        for parameter, gradient in zip(model.parameters(), gradients):
            parameter.grad = parameter.grad.copy_(gradient) if in_place else gradient
        optimizer.step()  # write


def critic_that_is_not_wrapped():
    (model, optimizer), critic = wrapped(), nn.Linear(4, 1)
    fit(critic, sgd(critic))
    fit(model, optimizer)


def unfrozen():
    module = plain()
    module[0].requires_grad_(False)
    model = DDP(module)
    module[0].requires_grad_(True)
    model(batch()).square().mean().backward()  # backward
    sgd(model).step()  # write


def changed_after_wrapping(add=False, replace=False, move=False, move_back=False, move_one=False):
    model = DDP(plain())
    if add:
        model.module.append(nn.Linear(4, 4))
    if replace:
        model.module[2] = nn.Linear(6, 2)
    if move or move_back:
        model.double()
    if move_back:
        model.float()
    if move_one:
        model.module[2].double().float()
    optimizer = sgd(model)
    for _ in range(3):
        optimizer.zero_grad()
        model(batch().double() if move else batch()).square().mean().backward()  # backward
        optimizer.step()  # write


def outside(own_optimizer=False, own_seed=False):
    model = DDP(plain())
    torch.manual_seed(RANK * own_seed)
    head = nn.Linear(4, 2)
    torch.manual_seed(RANK + 7)
    optimizers = [sgd(model), sgd(head)] if own_optimizer else [sgd(model, head)]
    for _ in range(3):
        head(model(batch())).square().mean().backward()  # backward
        for optimizer in optimizers:
            optimizer.step()  # write
            optimizer.zero_grad()


class Heads(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk, self.main, self.extra = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x, with_extra=True):
        x = self.trunk(x)
        return self.main(x), self.extra(x) if with_extra else x


def unused(
    by_loss=False, late=False, frozen=False, on_one_rank=False, static_graph=False, gradient_as_bucket_view=False
):
    model, optimizer = wrapped(Heads, static_graph=static_graph, gradient_as_bucket_view=gradient_as_bucket_view)
    model.module.extra.requires_grad_(not frozen)
    for step in range(7):
        is_used = frozen or (late and step < 4) or (on_one_rank and RANK == 0)
        main, extra = model(batch(), is_used or by_loss)
        optimizer.zero_grad(set_to_none=not gradient_as_bucket_view)
        (main.sum() + extra.sum() if is_used else main.sum()).backward()  # backward
        optimizer.step()  # write


def unused_with_no_step():
    model = DDP(Heads())
    model(batch(), False)[0].sum().backward()  # backward
    model(batch())  # write


def unused_in_the_only_step():
    model, optimizer = wrapped(Heads)
    model(batch(), False)[0].sum().backward()  # backward
    optimizer.step()  # write


class Blocks(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.stem, self.block, self.other, self.run = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 4), forward

    def forward(self, x):
        return self.run(self, self.stem(x))


def two_checkpoints():
    def forward(self, x):
        x = checkpoint(self.block, x, use_reentrant=True)  # saved
        x = checkpoint(self.other, x, use_reentrant=True)
        return checkpoint(self.block, x, use_reentrant=True)  # forward

    model = DDP(Blocks(forward))
    model(batch()).sum().backward()  # backward


def every_parameter_in_two_checkpoints(once=False):
    def forward(self, x):
        x = x.requires_grad_() if once else checkpoint(self.block, x.requires_grad_(), use_reentrant=True)  # saved
        return checkpoint(self.block, x, use_reentrant=True)  # forward

    module = Blocks(forward).requires_grad_(False)
    module.block.requires_grad_(True)
    model, optimizer = wrapped(lambda: module)
    for _ in range(3):
        model(batch()).square().mean().backward()  # backward
        optimizer.step()
    print(module.block.weight.tolist())


def inside_and_outside_a_checkpoint():
    def forward(self, x):
        x = checkpoint(self.other, self.block(x), use_reentrant=True)
        return checkpoint(self.block, x, use_reentrant=True)  # saved

    model = DDP(Blocks(forward))
    model(batch()).sum().backward()  # backward


def checkpoint_hides_a_use():
    def forward(self, x):
        return self.other(checkpoint(lambda x: self.block(x), x, use_reentrant=True))  # saved

    model = DDP(Blocks(forward), find_unused_parameters=True)
    model(batch()).sum().backward()  # backward


def use_outside_the_forward():
    model = DDP(Blocks(lambda self, x: self.other(x)), find_unused_parameters=True)
    model.module.block(model(batch())).sum().backward()  # backward


def backward_for_each_head():
    model = DDP(Heads())
    main, extra = model(batch())
    main.sum().backward(retain_graph=True)  # saved
    extra.sum().backward()  # backward


def rate_differs():
    model, optimizer = wrapped()
    fit(model, optimizer, 4)
    optimizer.param_groups[0]["lr"] /= 1 + RANK
    for _ in range(4):
        model(batch()).sum().backward()
        optimizer.step()  # write


def checkpoint_loaded_on_one_rank():
    model, optimizer = wrapped()
    if RANK == 0:
        model.module[2].load_state_dict(nn.Linear(6, 4).state_dict())
    model(batch()).sum().backward()
    optimizer.step()  # write


def descent_by_hand():
    model = DDP(plain())
    for _ in range(3):
        model.module(batch()).square().mean().backward()  # write
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.1 * parameter.grad


def hook_that_sends_nothing():
    def keep(_state, bucket):
        future = torch.futures.Future()
        future.set_result(bucket.buffer())
        return future

    model, optimizer = wrapped()
    model.register_comm_hook(None, keep)
    for _ in range(3):
        model(batch()).square().mean().backward()
        optimizer.step()  # write


play(globals())
