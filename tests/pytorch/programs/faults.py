"""Faulty programs, one to a function, named on the command line. Comments mark the lines that should be reported."""

import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F
from toolbox import batch, fit, mlp, sgd
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.utils.checkpoint import checkpoint


def source():
    return batch().requires_grad_()


def write_through_a_view():
    y = source().exp()  # saved
    y.t()[1].mul_(2)  # written
    y.sum().backward()  # needed


def assignment_to_a_row():
    y = source().exp()  # saved
    y[0] = batch()[0]  # written
    y.sum().backward()  # needed


def write_beside_the_saved_view():
    y = source() * 1
    z = y[:4].sin()  # saved
    y[4:] = 0  # written
    z.sum().backward()  # needed


def column_scaled_by_another():
    y = source() * 1
    y[:, 0] *= y[:, 1]  # written
    y.sum().backward()  # needed


def tensor_scaled_by_itself():
    y = source() * 1
    y *= y  # written
    y.sum().backward()  # needed


def save_hidden_in_a_view():
    y = source() * 1
    y[:, :2].sigmoid_()  # saved
    y.mul_(2)  # written
    y.sum().backward()  # needed


def write_through_data():
    model = mlp()
    loss = model(batch()).square().sum()  # saved
    model[3].weight.data.mul_(2)  # written
    loss.backward()  # needed


def assignment_to_data():
    model = nn.Conv1d(8, 2, 3)
    loss = model(source()).sum()  # saved
    model.weight.data = model.weight.data * 2  # written
    loss.backward()  # needed


def foreach_write():
    model = mlp()
    loss = model(batch()).square().sum()  # saved
    with torch.no_grad():
        torch._foreach_mul_([model[3].weight], 2)  # written
    loss.backward()  # needed


def operator_with_a_schema():
    y = source().exp()  # saved
    torch.ops.aten.add_.Scalar(y, 1)  # written
    y.sum().backward()  # needed


def embedding_with_max_norm():
    model = nn.Embedding(8, 4, max_norm=0.1)
    y = source() * model.weight  # saved
    z = model(torch.arange(8))  # written
    (y + z).sum().backward()  # needed


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, scale, x):
        ctx.save_for_backward(scale, x)
        return scale * x * x

    @staticmethod
    def backward(ctx, gradient):
        scale, x = ctx.saved_tensors
        return None, 2 * scale * x * gradient


def custom_function():
    x = source() * 1
    y = Square.apply(torch.tensor(3.0), x)  # saved
    x += 1  # written
    y.sum().backward()  # needed


def index_among_several():
    rows, columns = torch.arange(3), torch.arange(3)
    y = source()[rows, columns]  # saved
    columns += 1  # written
    y.sum().backward()  # needed


def second_derivative():
    model, x = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1)), source()
    weights = torch.ones(8, 1)
    (gradient,) = torch.autograd.grad(model(x), x, weights, create_graph=True)  # saved
    weights.mul_(2)  # written
    gradient.square().sum().backward()  # needed


def state_load():
    model = mlp()
    loss = model(batch()).sum()  # saved
    model.load_state_dict(mlp().state_dict())  # written
    loss.backward()  # needed


def step_between(**options):
    model = mlp()
    optimizer = torch.optim.Adam(model.parameters(), **options)
    model(batch()).square().sum().backward()
    loss = model(batch()).square().sum()  # saved
    optimizer.step()  # written
    loss.backward()  # needed


def step_between_at_step_7():
    fit(mlp(), steps=6)
    step_between()


def step_with_one_fused_group():
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    optimizer = torch.optim.Adam([{"params": model[0].parameters()}, {"params": model[1].parameters(), "fused": True}])
    model(batch()).sum().backward()
    loss = model(batch()).sum()
    optimizer.step()  # written
    loss.backward()  # needed


def step_under_a_scripted_model():
    model = torch.jit.script(nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 2)))
    for _ in range(3):  # until the executor has fused the graph
        model(source()).sum().backward()
    loss = model(source()).sum()
    sgd(model).step()  # written
    loss.backward()  # needed


def descent_by_hand():
    weight = source()
    loss = weight.square().sum()  # saved
    with torch.no_grad():
        weight -= 0.1  # written
    loss.backward()  # needed


def step_inside_the_closure_of_another():
    actor, critic = mlp(), nn.Linear(4, 1)

    def closure():
        loss = critic(actor(batch())).sum()  # saved
        critic(batch()).sum().backward()
        sgd(critic).step()  # written
        loss.backward()  # needed

    sgd(actor).step(closure)


def step_under_a_checkpoint(use_reentrant=False):
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4, bias=False))
    model(batch()).sum().backward()
    loss = checkpoint(model, source(), use_reentrant=use_reentrant).square().sum()  # saved
    sgd(model[2:]).step()  # written
    loss.backward()  # needed


def inside_a_reentrant_checkpoint():
    def block(x):
        y = x.sigmoid()  # saved
        return y.add_(1)  # written

    checkpoint(block, source(), use_reentrant=True).sum().backward()  # needed


def statistics_without_a_module():
    mean, variance = torch.zeros(4), torch.ones(4)
    y = F.batch_norm(source(), mean, variance)  # saved
    F.batch_norm(batch(), mean, variance, training=True)  # written
    y.sum().backward()  # needed


def all_reduce_of_a_saved_tensor():
    dist.init_process_group("gloo")
    loss = source().square().mean().sqrt()  # saved
    dist.all_reduce(loss.detach())  # written
    loss.backward()  # needed


class RunningScale(nn.Linear):
    def __init__(self):
        super().__init__(4, 4)
        self.register_buffer("scale", torch.ones(4))

    def forward(self, x):
        self.scale = 0.5 * self.scale + x.abs().mean(dim=0)
        return super().forward(x) * self.scale


def buffer_that_is_rebound():
    dist.init_process_group("gloo")
    model = DDP(RunningScale())
    first = model(batch() + dist.get_rank())
    second = model(batch())  # written
    (first + second).sum().backward()  # needed


def graph_used_twice():
    y = source().exp()  # saved
    y.sum().backward()  # needed
    y.mean().backward()  # written


torch.manual_seed(0)
globals()[sys.argv[1]](**dict.fromkeys(sys.argv[2:], True))
