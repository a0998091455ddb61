"""Faults whose true gradient is known. Prints the relative error of the one that the job gets.

Each function takes `spoil`, and with it false is the correct program. Comments mark the lines that should be reported.
"""

import ctypes
import sys
import threading

import numpy as np
import torch
import torch.distributed as dist
from toolbox import batch, sgd
from torch import nn
from torch.utils.checkpoint import checkpoint


def source():
    return batch().requires_grad_()


def critic():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 2))
    model(batch()).square().sum().backward()
    return model


def doubled_output(spoil):
    x = source()
    y = x.exp()  # saved
    y.data.mul_(1 + spoil)  # written
    y.sum().backward()  # needed
    return x.grad


def first_at_step_700(spoil):
    model, x = nn.Linear(4, 4), source()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    for step in range(701):
        x.grad = None
        loss = model(x).tanh().mean()  # saved
        if step == 700 and spoil:
            model.weight.data.mul_(3)  # written
        loss.backward()  # needed
        optimizer.step()
    return x.grad


def numpy_view(spoil):
    x = source()
    y = x.exp()  # saved
    values = y.detach().numpy()
    values *= 1 + spoil  # written
    y.sum().backward()  # needed
    return x.grad


def numpy_buffer(spoil):
    x, buffer = source(), np.ones(4, dtype=np.float32)
    y = x * torch.from_numpy(buffer)  # saved
    buffer += spoil  # written
    y.sum().backward()  # needed
    return x.grad


def raw_kernel(spoil):
    x = source()
    y = x.exp()  # saved
    address = y.data_ptr()
    ctypes.memset(address, 0, 16 * spoil)  # written
    y.sum().backward()  # needed
    return x.grad


def on_other_threads(spoil):
    x, scale, outputs = source(), torch.ones(4), []

    def forward():
        outputs.append(x * scale)  # saved

    def write():
        scale.data.add_(spoil)  # written

    for work in (forward, write):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    outputs[0].sum().backward()  # needed
    return x.grad


def in_a_backward_hook(spoil):
    x, scale = source(), torch.ones(4)

    def hook(_gradient):
        scale.data.add_(spoil)  # written

    y = (x * scale).sin()  # saved
    y.register_hook(hook)
    y.sum().backward()  # needed
    return x.grad


def in_a_custom_backward(spoil):
    class Scaling(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x.cos())
            return x.sin()

        @staticmethod
        def backward(ctx, gradient):
            return ctx.saved_tensors[0].mul_(gradient).clone() if spoil else ctx.saved_tensors[0] * gradient

    x = source()
    loss = 2 * Scaling.apply(x).sum()
    for _ in range(3):
        loss.backward(retain_graph=True)
    return x.grad


def behind_offloading_hooks(spoil):
    model, x = critic(), source()
    with torch.autograd.graph.save_on_cpu():
        loss = model(x).square().sum()  # saved
    sgd(model).step() if spoil else None  # written
    loss.backward()  # needed
    return x.grad


def before_a_second_derivative(spoil):
    model, x = critic(), source()
    loss = model(x).square().sum()  # saved
    sgd(model).step() if spoil else None  # written
    (gradient,) = torch.autograd.grad(loss, x, create_graph=True)  # needed
    return torch.autograd.grad(gradient.square().sum(), x)[0]


def inside_a_checkpoint(spoil):
    def block(x):
        y = x.sigmoid()  # saved
        y = y.mul_(3) if spoil else y * 3  # written
        return y.sin()

    x = source()
    checkpoint(block, x, use_reentrant=False).sum().backward()  # needed
    return x.grad


def step_under_a_checkpoint(spoil, reentrant=False):
    model, x = critic(), source()
    loss = checkpoint(model, x, use_reentrant=reentrant).square().sum()
    sgd(model).step() if spoil else None  # written
    loss.backward()  # needed
    return x.grad


def buffer_under_a_checkpoint(spoil, reentrant=False):
    x, shift = source(), torch.ones(4)
    loss = checkpoint(lambda x: (x + shift).sin(), x, use_reentrant=reentrant).sum()  # saved
    shift += spoil  # written
    loss.backward()  # needed
    return x.grad


def spectral_norm_under_a_checkpoint(spoil, reentrant=False):
    model, x = nn.Sequential(nn.utils.spectral_norm(nn.Linear(4, 4)), nn.Tanh()), source()
    output = checkpoint(model, x, use_reentrant=reentrant) if spoil else model(x)  # written
    output.sum().backward()  # needed
    return x.grad


def mode_changed_under_a_checkpoint(spoil, reentrant=False):
    model, x = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Tanh()), source()
    loss = checkpoint(model, x, use_reentrant=reentrant).square().sum()
    model.train(not spoil)  # written
    loss.backward()  # needed
    return x.grad


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = 1.0

    def forward(self, x):
        return (x * self.scale).sin()


def attribute_set_under_a_checkpoint(spoil, reentrant=False):
    model, x = nn.Sequential(nn.Linear(4, 4), Scaled()), source()
    loss = checkpoint(model, x, use_reentrant=reentrant).sum()
    model[1].scale = 3.0 if spoil else 1.0  # written
    loss.backward()  # needed
    return x.grad


def object_changed_by_a_checkpoint(spoil):
    class Position:
        offset = 0

        def advance(self):
            self.offset += spoil  # written
            return self.offset - spoil

    x = source()
    checkpoint(lambda x, at: (x + at.advance()).sin(), x, Position(), use_reentrant=False).sum().backward()  # needed
    return x.grad


def randomness_under_a_checkpoint(spoil):
    x = source()
    y = checkpoint(lambda x: (x * torch.rand(4)).sin(), x, use_reentrant=True, preserve_rng_state=not spoil)  # written
    y.sum().backward()  # needed
    return x.grad


def fused_step_after_a_compiled_forward(spoil):
    model, x = critic(), source()
    loss = torch.compile(model, backend="aot_eager")(x).square().sum()  # saved
    sgd(model, fused=True).step() if spoil else None  # written
    loss.backward()  # needed
    return x.grad


def mesh():
    if not dist.is_initialized():
        dist.init_process_group("gloo")
    return dist.device_mesh.init_device_mesh("cpu", (dist.get_world_size(),))


def foreach_step_of_dtensors(spoil):
    from torch.distributed._tensor import distribute_module, distribute_tensor

    ranks = mesh()
    model, x = distribute_module(nn.Linear(4, 4), ranks), distribute_tensor(source(), ranks)
    model(x.detach()).sum().backward()
    loss = model(x).square().sum()  # saved
    sgd(model, foreach=True).step() if spoil else None  # written
    loss.backward()  # needed
    return x.grad.full_tensor()


def step_of_fsdp2_shards(spoil):
    from torch.distributed.fsdp import fully_shard

    model, x = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 2)), source()
    for part in (model[0], model[2], model):
        fully_shard(part, mesh=mesh())
    optimizer = sgd(model)
    model(batch()).sum().backward()
    loss = model(x).square().sum()  # saved
    optimizer.step() if spoil else None  # written
    loss.backward()  # needed
    return x.grad


def gradient(spoil):
    torch.manual_seed(0)
    return globals()[sys.argv[1]](spoil, **dict.fromkeys(sys.argv[2:], True))


true, found = gradient(spoil=False), gradient(spoil=True)
print(float((found - true).norm() / true.norm()))
