"""Jobs for the stand-in device. Usage: jobs.py DEVICE NAME. Each prints what it measured, as JSON."""

import json
import sys

import torch
import torch.distributed as dist
from stand_in import counter
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.utils.checkpoint import checkpoint

device = sys.argv[1]


def batch():
    return torch.randn(4, 8).to(device)


def mlp():
    return nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 8)).to(device)


def join():
    dist.init_process_group("gloo")
    torch.manual_seed(dist.get_rank())


def eval_then_train_under_ddp():
    join()
    model = DDP(nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8)).to(device))
    first = model.eval()(batch())
    second = model.train()(batch())
    (first.square().sum() + second.sum()).backward()


def fused_step_before_a_backward(scale=1.0):
    model, scaler = mlp(), torch.amp.GradScaler(device, init_scale=scale)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    output = model(batch())
    scaler.scale(1e6 * output.sum()).backward(retain_graph=True)
    scaler.step(optimizer)
    output.mean().backward()


def fused_step_that_the_scaler_skips():
    fused_step_before_a_backward(scale=2.0**127)


def gradient_penalty():
    model = mlp()
    optimizer, _state = torch.optim.Adam(model.parameters(), fused=True), model.state_dict()
    for _ in range(6):
        x = batch().requires_grad_()
        (gradient,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        (model(batch()).mean() + gradient.square().sum()).backward()
        optimizer.step()


def buffer_under_a_checkpoint():
    shift = batch()
    loss = checkpoint(lambda x: (x + shift).sin(), batch().requires_grad_(), use_reentrant=False).sum()
    shift += 1
    loss.backward()


def waits():
    """Two forwards in eval mode, so that the second broadcast hits what the first saved. Step 8 is captured."""
    join()
    layers = [layer for _ in range(3) for layer in (nn.Linear(8, 8), nn.BatchNorm1d(8), nn.ReLU(True))]
    model = DDP(nn.Sequential(*layers).to(device)).eval()
    optimizer, counts = torch.optim.Adam(model.parameters(), fused=True), []
    for step in range(18):
        x, before = batch(), counter("syncs").value
        counter("capturing").value = step == 8
        optimizer.zero_grad()
        (model(x).sum() + model(x + 1).sum()).backward()
        optimizer.step()
        counts.append(counter("syncs").value - before)
    return {"waits": counts, "invalidated": counter("invalidated").value}


def second_model_on_the_same_lines():
    """Its conflicts take no new path, and come between two scheduled audits."""
    join()
    for steps in (9, 3):
        model = DDP(nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8)).to(device)).eval()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        for _ in range(steps):
            (model(batch()).sum() + model(batch()).sum()).backward()
            optimizer.step()


def fsdp():
    from torch.distributed.fsdp import FullyShardedDataParallel, _flat_param, _runtime_utils

    _runtime_utils._no_dispatch_record_stream = _flat_param._no_dispatch_record_stream = lambda *_: None
    join()

    def shard(module):
        return FullyShardedDataParallel(module.to(device), device_id=torch.device(device, 0), use_orig_params=True)

    model = shard(nn.Sequential(*[shard(nn.Sequential(nn.Linear(128, 128), nn.Tanh())) for _ in range(8)]))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    counter("peak").value = counter("bytes").value
    for _ in range(3):
        x = torch.randn(4, 128).to(device)
        optimizer.zero_grad()
        loss = model(x).sum() + model(x + 1).sum()
        loss.backward()
        optimizer.step()
    return {"peak": counter("peak").value, "loss": loss.item()}


torch.manual_seed(0)
print(json.dumps(globals()[sys.argv[2]]()))
if dist.is_initialized():
    dist.barrier()
