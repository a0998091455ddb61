"""What recording costs a PyTorch training step, beside torch.autograd.set_detect_anomaly.

    PYTHON_WITH_TORCH tests/bench/pytorch/overhead.py [--build build/dev] [--seconds 40] [MODEL...]

Each variant trains in a process of its own, under DDP and with one thread, and they take turns in short rounds. The
figure is the CPU time of the whole process, with the recorder's thread and its last commit, over the plain run's:
the median of the rounds. "plain again" shows the noise.
"""

import argparse
import atexit
import multiprocessing
import operator
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from torch import nn

VARIANTS = ("plain", "plain again", "cheap", "full", "detect_anomaly")


def blocks(count, *layers):
    return nn.Sequential(*[make() for _ in range(count) for make in layers])


def small_ops():
    return blocks(20, lambda: nn.Linear(64, 64), nn.ReLU), torch.randn(32, 64), 60


def small_batch_norms():
    """The worst case: the recorder has work to do at every third op."""
    return blocks(10, lambda: nn.Linear(64, 64), lambda: nn.BatchNorm1d(64), nn.ReLU), torch.randn(32, 64), 60


def resnet18():
    import torchvision

    return torchvision.models.resnet18(num_classes=10), torch.randn(32, 3, 32, 32), 1


MODELS = {model.__name__: model for model in (small_ops, small_batch_norms, resnet18)}


def attach_recorder(level, folder, build):
    os.environ.update(GRADWATCH_RECORD=level, GRADWATCH_DB=f"{folder}/gradwatch.db")
    sys.path.append(str(next(build.glob("lib*/gradwatch/python"))))
    from gradwatch import _startup as startup

    startup.watch_for_torch()


def train(variant, model_name, build, driver):
    """Runs a round whenever the driver says so, and at the end sends each round's CPU time for a step."""
    with tempfile.TemporaryDirectory() as folder:
        atexit._clear()
        if variant in ("cheap", "full"):
            attach_recorder(variant, folder, build)
        torch.autograd.set_detect_anomaly(variant == "detect_anomaly")
        torch.distributed.init_process_group("gloo", init_method=f"file://{folder}/store", rank=0, world_size=1)
        torch.manual_seed(0)
        module, inputs, steps_in_a_round = MODELS[model_name]()
        model, labels = nn.parallel.DistributedDataParallel(module), torch.randint(10, (len(inputs),))
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

        def run(steps):
            for _ in range(steps):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(inputs), labels).backward()
                optimizer.step()

        run(3)
        driver.send("ready")
        marks = [time.process_time()]
        while driver.recv():
            run(steps_in_a_round)
            marks.append(time.process_time())
            driver.send("done")
        atexit._run_exitfuncs()
        closing = (time.process_time() - marks[-1]) / (len(marks) - 1)
        driver.send([(end - start + closing) / steps_in_a_round for start, end in zip(marks, marks[1:])])


def measure(model_name, build, seconds):
    context, workers = multiprocessing.get_context("fork"), {}
    for variant in VARIANTS:
        workers[variant], end = context.Pipe()
        context.Process(target=train, args=(variant, model_name, build, end)).start()
        end.close()
        workers[variant].recv()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for worker in random.sample(list(workers.values()), len(workers)):
            worker.send(True)
            worker.recv()
    for worker in workers.values():
        worker.send(False)
    return {variant: worker.recv() for variant, worker in workers.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[3] / "build/dev")
    parser.add_argument("--seconds", type=float, default=40, help="for each model")
    parser.add_argument("models", nargs="*", default=list(MODELS), metavar="MODEL", help=" or ".join(MODELS))
    options = parser.parse_args()
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    torch.set_num_threads(1)
    torch.optim.SGD([torch.zeros(1)], lr=1)  # the first optimizer imports much more
    for name in options.models:
        rounds = measure(name, options.build.resolve(), options.seconds)
        ratios = {variant: median(map(operator.truediv, rounds[variant], rounds["plain"])) for variant in VARIANTS[1:]}
        listing = ", ".join(f"{variant} {ratio:.3f}x" for variant, ratio in ratios.items())
        print(f"PyTorch {torch.__version__}, {name}: plain {1000 * median(rounds['plain']):.2f} ms a step; {listing}")


if __name__ == "__main__":
    main()
