#!/usr/bin/env python3
"""Draws random training scenarios and records what real PyTorch does with each, on two ranks.

    oracle.py --seed 1 --count 300 > scenarios.jsonl     (needs a PyTorch whose DDP bumps buffers, e.g. 1.13)
    oracle.py --replay scenarios.jsonl                   (the same scenarios on another PyTorch)
    oracle.py --gradients scenarios.jsonl > true_gradients.jsonl

README.md beside this file defines the format.
"""

import argparse
import contextlib
import json
import os
import random
import re
import tempfile
import warnings

import fixed_numbers
import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch import nn

WIDTH, BATCH, RANKS = 6, 5, 2


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("value", torch.rand(WIDTH) + 0.5)

    def forward(self, x):
        return x * self.value


class Shift(Scale):
    def forward(self, x):
        return x + self.value


LAYERS = {
    "linear": lambda: nn.Linear(WIDTH, WIDTH),
    "batch_norm": lambda: nn.BatchNorm1d(WIDTH),
    "batch_norm_untracked": lambda: nn.BatchNorm1d(WIDTH, track_running_stats=False),
    "scale": Scale,
    "shift": Shift,
    "sigmoid": nn.Sigmoid,
}


def draw(rng):
    """One random scenario. It may still misuse the graph; judge() drops those."""
    middle = ["batch_norm"] * 5 + ["batch_norm_untracked", "scale", "shift", "sigmoid", "linear"]
    layers = ["linear"] + [rng.choice(middle) for _ in range(rng.randint(1, 3))]
    wrap = rng.choices(["ddp", "ddp_no_broadcast", "none"], [6, 3, 1])[0]
    steps, live, names = [], [], iter("abcdefghijklmnopqrstuvwxyz")
    training, has_grads = rng.random() < 0.7, False
    if not training:
        steps.append("eval")
    for _ in range(rng.randint(3, 10)):
        kind = rng.choices(["forward", "mode", "backward", "input_grad", "step", "add_"], [10, 5, 5, 1, 5, 0.5])[0]
        if kind == "forward":
            words = ["forward", next(names)]
            if live and rng.random() < 0.12:
                words.append(rng.choice(["from=", "detached="]) + rng.choice(live))
            options = ["", "no_grad"] + (["no_sync", "inner"] if wrap != "none" else [])
            option = rng.choices(options, [7, 2, 1.5, 1.5][: len(options)])[0]
            steps.append(" ".join(words + [option]).strip())
            if option != "no_grad":
                live.append(words[1])
        elif kind == "mode":
            training = not training
            steps.append("train" if training else "eval")
        elif kind in ("backward", "input_grad") and live:
            roots = sorted(rng.sample(live, rng.randint(1, len(live)) if kind == "backward" else 1))
            retain = rng.random() < 0.2
            steps.append(" ".join([kind] + roots + ["retain"] * retain))
            live = live if retain else [name for name in live if name not in roots]
            has_grads |= kind == "backward"
        elif kind == "step" and has_grads:
            steps.append("step")
            has_grads = False
        elif kind == "add_" and live:
            steps.append("add_ " + rng.choice(live))
    if live:
        steps.append(" ".join(["backward"] + live))
    if live or has_grads:
        steps.append("step")
    return {"layers": layers, "wrap": wrap, "steps": steps}


def fixed_tensor(stream, shape):
    return torch.tensor(fixed_numbers.uniform(stream, torch.Size(shape).numel())).view(shape)


def fix_values(net):
    values = [buffer for name, buffer in net.named_buffers() if name.endswith("value")]
    for stream, tensor in enumerate([*net.parameters(), *values]):
        tensor.data.copy_(fixed_tensor(stream, tensor.shape))


def play(scenario, hooks=None, fixed=False):
    """Runs the steps, on random or fixed numbers. Returns gradients per step, unequal steps, and any error."""
    torch.manual_seed(0)
    net = nn.Sequential(*[LAYERS[name]() for name in scenario["layers"]])
    if fixed:
        fix_values(net)
    model = net
    if scenario["wrap"] != "none":
        model = nn.parallel.DistributedDataParallel(net, broadcast_buffers=scenario["wrap"] == "ddp")
    optimizer = torch.optim.SGD(net.parameters(), lr=0.5)
    torch.manual_seed(1 + dist.get_rank())
    inputs, outputs, gradients, unequal = {}, {}, {}, []

    def batch(index, number):
        stream = fixed_numbers.batch_stream(dist.get_rank(), index, number)
        return fixed_tensor(stream, (BATCH, WIDTH)) if fixed else torch.randn(BATCH, WIDTH)

    def loss(index, names):
        return sum((outputs[name] * batch(index, number)).sum() for number, name in enumerate(names))

    for index, step in enumerate(scenario["steps"]):
        verb, *words = step.split()
        names = [word for word in words if word != "retain"]
        try:
            with hooks() if hooks else contextlib.nullcontext():
                if verb == "forward":
                    x = batch(index, 0)
                    for word in words:
                        if word.startswith("from="):
                            x = outputs[word[5:]]
                        elif word.startswith("detached="):
                            x = outputs[word[9:]].detach()
                    inputs[words[0]] = x if x.requires_grad else x.requires_grad_()
                    syncing = model.no_sync() if "no_sync" in words else contextlib.nullcontext()
                    with torch.set_grad_enabled("no_grad" not in words), syncing:
                        outputs[words[0]] = (net if "inner" in words else model)(x)
                elif verb in ("train", "eval"):
                    model.train(verb == "train")
                elif verb == "add_":
                    outputs[words[0]].add_(1.0)
                elif verb == "input_grad":
                    found = torch.autograd.grad(loss(index, names), inputs[names[0]], retain_graph="retain" in words)
                    gradients[index] = found[0].flatten().clone()
                elif verb == "backward":
                    loss(index, names).backward(retain_graph="retain" in words)
                    leaves = list(net.parameters()) + [x for x in inputs.values() if x.is_leaf]
                    gradients[index] = torch.cat([t.grad.flatten() for t in leaves if t.grad is not None])
                elif verb == "step":
                    mine = torch.cat([p.grad.flatten() for p in net.parameters()])
                    if model is not net and not same_on_all_ranks(mine):
                        unequal.append(index)
                    optimizer.step()
                    optimizer.zero_grad(set_to_none=True)
        except RuntimeError as error:
            return gradients, unequal, (index, str(error))
    return gradients, unequal, None


def same_on_all_ranks(tensor):
    gathered = [torch.empty_like(tensor) for _ in range(RANKS)]
    dist.all_gather(gathered, tensor)
    return all(torch.equal(gathered[0], other) for other in gathered)


def on_any_rank(flag):
    votes = torch.tensor([int(flag)])
    dist.all_reduce(votes)
    return bool(votes.item())


def saving(pack):
    """Saved-tensor hooks switch the version check off: `clone` gives the true gradient, `detach` the unchecked one."""
    return lambda: torch.autograd.graph.saved_tensors_hooks(pack, lambda t: t)


def judge(scenario):
    """What PyTorch does, or None where the scenario fails for another reason than a stale saved tensor."""
    _, unequal, error = play(scenario)
    true, _, misuse = play(scenario, saving(lambda t: t.detach().clone()))
    unchecked, _, _ = play(scenario, saving(lambda t: t.detach()))
    if misuse or not true or (error and "modified by an inplace" not in error[1]):
        return None
    last = error[0] if error else len(scenario["steps"])
    wrong = [i for i in true if i <= last and on_any_rank(not torch.equal(true[i], unchecked[i]))]
    in_torch = {
        "raises_at": None,
        "wrong_at": wrong[0] if wrong else None,
        "unreduced_at": unequal[0] if unequal else None,
    }
    if error:
        version, expected = map(int, re.search(r"at version (\d+); expected version (\d+)", error[1]).groups())
        in_torch.update(raises_at=error[0], version_gap=version - expected)
    return in_torch


def print_true_gradients(scenario):
    """Prints, for each rank and step, a fingerprint of the gradients of a run that copies each saved tensor."""
    gradients, _, error = play(scenario, saving(lambda t: t.detach().clone()), fixed=True)
    assert error is None, error
    prints = {step: fixed_numbers.fingerprint(gradient.tolist()) for step, gradient in gradients.items()}
    ranks = [None] * RANKS
    dist.all_gather_object(ranks, {step: [float(f"{x:.7g}") for x in numbers] for step, numbers in prints.items()})
    if dist.get_rank() == 0:
        print(json.dumps({"id": scenario["id"], "ranks": ranks}, separators=(",", ":")), flush=True)


def read(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


def work(rank, store, args):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method="file://" + store, rank=rank, world_size=RANKS)
    if args.gradients:
        for scenario in read(args.gradients):
            print_true_gradients(scenario)
        return
    rng, seen, done = random.Random(args.seed), set(), 0
    given = read(args.replay) if args.replay else None
    while done < (len(given) if given else args.count):
        scenario = given[done] if given else draw(rng)
        key = json.dumps(scenario)
        in_torch = judge(scenario) if given or key not in seen else None
        seen.add(key)
        if in_torch or given:
            done += 1
            if rank == 0:
                print(json.dumps({"id": f"s{args.seed}-{done}", **scenario, "torch": in_torch}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--replay", metavar="FILE")
    parser.add_argument("--gradients", metavar="FILE")
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        mp.spawn(work, args=(folder + "/store", parser.parse_args()), nprocs=RANKS)
