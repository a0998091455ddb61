"""Writes the expected values of the parity tests. Run it with PyTorch 1.13: `/usr/bin/python3 make_expected.py`."""

import argparse
import json
import os
import re
import tempfile
import zlib
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from model_cases import MODELS
from op_cases import OPS
from torch.nn.parallel import DistributedDataParallel


def encode(tensor):
    values = tensor.detach().flatten().tolist()
    if tensor.dtype == torch.int64:
        return {"shape": list(tensor.shape), "int64": values}
    return {"shape": list(tensor.shape), "float32": [float(f"{value:.7g}") for value in values]}


def seed(name):
    torch.manual_seed(zlib.crc32(name.encode()))


def weighted_sum(output):
    """A loss that gives each element of the output a different gradient."""
    return (output * torch.arange(output.numel()).float().cos().reshape(output.shape)).sum()


def fresh(inputs, differentiable):
    return [x.detach().clone().requires_grad_(i in differentiable) for i, x in enumerate(inputs)]


def harm_of_write(function, inputs, differentiable, wanted, victim):
    """What a write to `victim` (an input, or last the output) does to one gradient: '-', 'h'armless or 'w'rong."""

    def gradient(write):
        copies = fresh(inputs, differentiable)
        output = function(*copies)
        loss = weighted_sum(output)
        write([*copies, output][victim])
        return torch.autograd.grad(loss, copies[wanted])[0]

    try:
        gradient(lambda x: x.detach().add_(0))
    except RuntimeError as error:
        assert "modified by an inplace operation" in str(error)
        spoiled = gradient(lambda x: x.data.fill_(float("nan") if x.is_floating_point() else 0))
        return "h" if torch.equal(spoiled, gradient(lambda x: x)) else "w"
    return "-"


def first_stale(function, inputs, differentiable):
    """With input i written i + 1 times, the version gap in PyTorch's error tells which it looks at first."""
    copies = fresh(inputs, differentiable)
    loss = weighted_sum(function(*copies))
    for index, x in enumerate(copies):
        for _ in range(index + 1):
            x.detach().add_(0)
    try:
        loss.backward()
    except RuntimeError as error:
        actual, expected = re.search(r"is at version (\d+); expected version (\d+)", str(error)).groups()
        return int(actual) - int(expected)
    return 0


def op_record(name, function, makers):
    seed(name)
    inputs = [make() for make in makers]
    differentiable = [i for i, x in enumerate(inputs) if x.requires_grad]
    copies = fresh(inputs, differentiable)
    output = function(*copies)
    record = {"name": name, "inputs": list(map(encode, inputs)), "output": encode(output)}
    record["after"] = [None if torch.equal(x, y) else encode(y) for x, y in zip(inputs, copies, strict=True)]
    if differentiable:
        weighted_sum(output).backward()
        record["first_stale"] = first_stale(function, inputs, differentiable)
    record["grads"] = [None if x.grad is None else encode(x.grad) for x in copies]
    victims = range(len(inputs) + 1)
    record["writes"] = [
        {
            "wanted": wanted,
            "among_all": "".join(harm_of_write(function, inputs, differentiable, wanted, v) for v in victims),
            "alone": "".join(harm_of_write(function, inputs, [wanted], wanted, v) for v in victims),
        }
        for wanted in differentiable
    ]
    return record


def encode_state(model):
    return {name: encode(x) for name, x in model.state_dict().items()}


def build(name, case):
    seed(name)
    model = case.build()
    versions = [parameter._version for parameter in model.parameters()]
    for parameter in model.parameters():
        parameter.data = (parameter.data + 0.05 * torch.randn_like(parameter)).round(decimals=2)
    return model, versions


def train(name, case, rank):
    model, initial_versions = build(name, case)
    wrapped = DistributedDataParallel(model) if case.ranks > 1 else model
    parameters = list(model.parameters())
    optimizer = case.optimizer(parameters) if parameters else None
    seed(f"{name} {rank}")
    steps = []
    for _ in range(case.steps):
        batch = [make().detach() for make in case.batch]
        loss = case.loss(wrapped, *[x.clone() for x in batch]) if case.loss else weighted_sum(wrapped(batch[0].clone()))
        steps.append({"batch": list(map(encode, batch)), "loss": encode(loss)})
        if optimizer:
            optimizer.zero_grad(set_to_none=True)
            loss.backward()
            case.before_step(model, optimizer)
            optimizer.step()
    record = {"steps": steps, "state": encode_state(model), "eval_output": encode(model.eval()(batch[0]))}
    if case.ranks == 1:
        record["versions"] = [initial_versions, [parameter._version for parameter in parameters]]
    return record


def train_rank(rank, name, folder):
    case = MODELS[name]
    dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=case.ranks)
    (Path(folder) / str(rank)).write_text(json.dumps(train(name, case, rank)))


def model_record(name, case):
    if case.ranks == 1:
        ranks = [train(name, case, 0)]
    else:
        with tempfile.TemporaryDirectory() as folder:
            mp.spawn(train_rank, (name, folder), nprocs=case.ranks)
            ranks = [json.loads((Path(folder) / str(rank)).read_text()) for rank in range(case.ranks)]
    return {"name": name, "state": encode_state(build(name, case)[0]), "ranks": ranks}


def write(path, records):
    lines = [json.dumps(record, separators=(",", ":"), allow_nan=False) for record in records]
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent / "expected")
    output = parser.parse_args().output
    if not torch.__version__.startswith("1.13"):
        parser.error(f"saved tensors and versions follow PyTorch 1.13, but this is {torch.__version__}")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    output.mkdir(exist_ok=True)
    write(output / "ops.json", [op_record(name, function, makers) for name, (function, *makers) in OPS.items()])
    write(output / "models.json", [model_record(name, case) for name, case in MODELS.items()])


if __name__ == "__main__":
    main()
