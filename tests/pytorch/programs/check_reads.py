"""Checks the table of which saved tensors a backward reads, by spoiling each one and comparing the gradients."""

import itertools
import sys

import torch
import torch.nn.functional as F

sys.path.append(sys.argv[1])
from gradwatch._saves import graph, reads

V, M, B, IMAGES = (4,), (4, 4), (2, 4, 4), (2, 4, 4, 4)
LABELS = torch.arange(4)


def batch_norm(training):
    return lambda x, weight, bias: F.batch_norm(x, torch.randn(4), torch.rand(4) + 1, weight, bias, training)


def second_derivative_of_batch_norm(x, weight):
    output = batch_norm(training=True)(x, weight, None)
    return torch.autograd.grad(output, x, torch.randn(M), create_graph=True)[0]


OPS = [
    *[(op, [M, M]) for op in (torch.mul, torch.div, torch.mm)],
    *[(op, [M, M, M]) for op in (torch.addmm, torch.addcmul, torch.addcdiv)],
    *[(batch_norm(training), [M, V, V]) for training in (True, False)],
    (torch.bmm, [B, B]),
    (torch.mv, [M, V]),
    (torch.dot, [V, V]),
    (torch.addmv, [V, M, V]),
    (torch.addr, [M, V, V]),
    (torch.addbmm, [M, B, B]),
    (torch.baddbmm, [B, B, B]),
    (F.conv1d, [B, (4, 4, 2), V]),
    (lambda x, weight, bias: F.layer_norm(x, V, weight, bias), [M, V, V]),
    (lambda x, weight, bias: F.group_norm(x, 2, weight, bias), [B, V, V]),
    *[(lambda x, op=op: op(x, 2), [IMAGES]) for op in (F.max_pool2d, F.avg_pool2d, F.max_pool3d, F.avg_pool3d)],
    *[(lambda x, op=op: op(x, 3), [IMAGES]) for op in (F.adaptive_max_pool2d, F.adaptive_avg_pool2d)],
    *[(lambda x, mode=mode: F.pad(x, (1, 1), mode), [B]) for mode in ("reflect", "replicate")],
    (lambda x: F.nll_loss(x, LABELS), [M]),
    (lambda x: x.gather(0, LABELS), [V]),
    (lambda x: x.take(LABELS), [M]),
]


def saved_in(node, slot):
    tensor = getattr(node, "_saved_" + slot)
    return [] if tensor is None else [tensor]


def gradient(op, shapes, position, spoiled_slot=None):
    torch.default_generator.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    output = op(*inputs)
    for tensor in saved_in(output.grad_fn, spoiled_slot) if spoiled_slot else ():
        tensor.data.copy_(torch.rand(tensor.shape, generator=torch.Generator()) + 1)
    return output.grad_fn, torch.autograd.grad(output, inputs[position], torch.randn(output.shape), retain_graph=True)[
        0
    ]


def is_really_read(op, shapes, position, slot):
    return not torch.equal(gradient(op, shapes, position)[1], gradient(op, shapes, position, slot)[1])


checked, mistakes = 0, []
for op, shapes in OPS:
    node, _ = gradient(op, shapes, 0)
    for slot, position in itertools.product(graph.slots_of(node), range(len(shapes))):
        is_input = not slot.startswith("result") and slot != "total_weight"
        if is_input and any(tensor.is_floating_point() for tensor in saved_in(node, slot)):
            if reads.is_read(node, slot, {position}) != is_really_read(op, shapes, position, slot):
                mistakes.append((node.name(), slot, position))
            checked += 1
assert mistakes == [], mistakes

node, _ = gradient(second_derivative_of_batch_norm, [M, V], 0)
for slot in ("running_mean", "running_var"):
    assert not reads.is_read(node, slot) and not is_really_read(second_derivative_of_batch_norm, [M, V], 0, slot)
print(checked)
