"""What recording and protecting cost a whole PyTorch job, beside the other ways to the same answers.

    PYTHON_WITH_TORCH tests/bench/pytorch/overhead.py [--steps 2000] [--device cuda] [--only VARIANT,...] [MODEL...]

Each variant trains in a process of its own, under DDP and with one thread, and they take turns in short rounds. The
figure is the sum over all steps, from the first, over the plain job's: audits, the database's thread and its last
commit are in it. On the CPU that is CPU time, and on a GPU wall time. "plain again" shows the noise.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import nn

SETTINGS = {
    "default": {},
    "full": {"GRADWATCH_RECORD": "full"},
    "protect": {"GRADWATCH_ON_CONFLICT": "protect"},
}
PEERS = {
    "plain": contextlib.nullcontext,
    "plain again": contextlib.nullcontext,
    "clone every save": lambda: torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x),
    "allow_mutation": getattr(torch.autograd.graph, "allow_mutation_on_saved_tensors", None),
    "detect_anomaly": lambda: torch.autograd.set_detect_anomaly(True),
}
VARIANTS = [*SETTINGS, *(name for name, context in PEERS.items() if context)]


def tiny_layers():
    """The worst case: the ops are so small that PyTorch's own overhead is most of the step."""
    layers = [layer for _ in range(10) for layer in (nn.Linear(64, 64), nn.BatchNorm1d(64), nn.ReLU())]
    return nn.Sequential(*layers), torch.randn(32, 64), 20


def resnet18():
    import torchvision

    return torchvision.models.resnet18(num_classes=10), torch.randn(32, 3, 32, 32), 1


MODELS = {model.__name__: model for model in (tiny_layers, resnet18)}


def train(variant, model_name, options, driver):
    """Runs a round whenever the driver says so, and at the end sends the seconds and the peak memory."""
    on_gpu = options.device != "cpu"
    clock = time.perf_counter if on_gpu else time.process_time
    with tempfile.TemporaryDirectory() as folder:
        session = None
        if variant in SETTINGS:
            from gradwatch._session import Session

            session = Session({**SETTINGS[variant], "GRADWATCH_DB": f"{folder}/gradwatch.db"})
        backend = "nccl" if on_gpu else "gloo"
        torch.distributed.init_process_group(backend, init_method=f"file://{folder}/store", rank=0, world_size=1)
        torch.manual_seed(0)
        module, inputs, steps_in_a_round = MODELS[model_name]()
        model = nn.parallel.DistributedDataParallel(module.to(options.device))
        inputs, labels = inputs.to(options.device), torch.randint(10, (len(inputs),)).to(options.device)
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
        if on_gpu:  # loads the kernels, which takes longer than the whole job
            torch.autograd.grad(module(inputs).sum(), list(module.parameters()))
        context, seconds = PEERS.get(variant, contextlib.nullcontext), 0
        driver.send(steps_in_a_round)
        while driver.recv():
            start = clock()
            for _ in range(steps_in_a_round):
                optimizer.zero_grad()
                with context():
                    nn.functional.cross_entropy(model(inputs), labels).backward()
                optimizer.step()
            if on_gpu:
                torch.cuda.synchronize()
            seconds += clock() - start
            driver.send("done")
            idle = time.process_time()
            driver.poll(None)
            seconds += 0 if on_gpu else time.process_time() - idle  # the database's thread goes on meanwhile
        start = clock()
        if session:
            session.close()
        peak = torch.cuda.max_memory_allocated() if on_gpu else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        driver.send((seconds + clock() - start, peak))


def measure(model_name, variants, options):
    context, workers = multiprocessing.get_context("fork"), {}
    for variant in variants:
        workers[variant], end = context.Pipe()
        context.Process(target=train, args=(variant, model_name, options, end)).start()
        end.close()
        steps_in_a_round = workers[variant].recv()
    for _ in range(options.steps // steps_in_a_round):
        for worker in random.sample(list(workers.values()), len(workers)):
            worker.send(True)
            worker.recv()
    for worker in workers.values():
        worker.send(False)
    return {variant: worker.recv() for variant, worker in workers.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[3] / "build/dev")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default=",".join(VARIANTS), help="of " + ", ".join(VARIANTS))
    parser.add_argument("models", nargs="*", default=list(MODELS), metavar="MODEL", help=" or ".join(MODELS))
    options = parser.parse_args()
    variants = list(dict.fromkeys(["plain", *options.only.split(",")]))
    if not set(variants) <= set(VARIANTS) or not set(options.models) <= set(MODELS):
        parser.error("unknown variant or model")
    sys.path.append(str(next(options.build.resolve().glob("lib*/gradwatch/python"))))
    from gradwatch._native import build

    build.find_or_build()  # or the fallback would be measured
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    torch.set_num_threads(1)
    torch.optim.SGD([torch.zeros(1)], lr=1)  # the first optimizer imports much more
    for name in options.models:
        results = measure(name, variants, options)
        plain_seconds, plain_peak = results.pop("plain")
        milliseconds = 1000 * plain_seconds / options.steps
        print(
            f"PyTorch {torch.__version__} on {options.device}, {name}: {options.steps} steps of {milliseconds:.2f} ms"
        )
        for variant, (seconds, peak) in results.items():
            print(f"  {variant:18} time {seconds / plain_seconds:.3f}x   peak memory {peak / plain_peak:.3f}x")


if __name__ == "__main__":
    main()
