"""What recording and protecting cost a whole PyTorch job, beside the other ways to the same answers.

    PYTHON_WITH_TORCH tests/bench/pytorch/overhead.py [--steps 2000] [--ranks 2] [--only VARIANT,...] [MODEL...]

Each variant trains in processes of its own, under DDP and with one thread each, and the variants take turns in short
rounds. The time is the sum over all steps and ranks, from the first step, over the plain job's: audits, the database's
thread and its last commit are in it, and the recorder's start is shown apart. On the CPU that is CPU time, and on a GPU
wall time. "plain again" shows the noise.

Time is flat if the quarters of the job have the same ratio, and memory if it grows as much as the plain job's.

Where malloc happens to put a model's tensors moves its time and its peak by several percent. So for times, malloc keeps
what is freed. For the peak, use --memory: processes start afresh, and each tensor goes back to the system when freed.
"""

import argparse
import contextlib
import ctypes
import math
import multiprocessing
import os
import random
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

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
    return nn.Sequential(*layers), (64,), 10


def resnet18():
    import torchvision

    return torchvision.models.resnet18(num_classes=10), (3, 32, 32), 1


MODELS = {model.__name__: model for model in (tiny_layers, resnet18)}


class Result(NamedTuple):
    """Of one rank."""

    opening: float  # the seconds that the recorder took to start
    rounds: list  # the seconds of each. The last commit is in the last
    peak: int  # bytes
    growth: int  # of the peak, after the first quarter


def peak_memory(on_gpu):
    if on_gpu:
        return torch.cuda.max_memory_allocated()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def prepare_process(options):
    trim_threshold, mmap_threshold, mmap_max = -1, -3, -4
    settings = {mmap_threshold: 1 << 16} if options.memory else {mmap_max: 0, trim_threshold: 2**31 - 1}
    for setting in settings.items():
        ctypes.CDLL(None).mallopt(*setting)
    torch.set_num_threads(1)
    torch.optim.SGD([torch.zeros(1)], lr=1)  # the first optimizer imports much more


def make_step(model_name, context, options):
    """Returns a function that trains for one step, and the number of steps in a round."""
    torch.manual_seed(0)
    module, shape, steps_in_a_round = MODELS[model_name]()
    module.to(options.device)
    model = module if options.no_ddp else nn.parallel.DistributedDataParallel(module)
    inputs = torch.randn(options.batch, *shape).to(options.device)
    labels = torch.randint(10, (options.batch,)).to(options.device)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    if options.device != "cpu":  # loads the kernels, which takes longer than the whole job
        torch.autograd.grad(module(inputs).sum(), list(module.parameters()))
    metrics = []

    def step():
        optimizer.zero_grad()
        with context():
            loss = nn.functional.cross_entropy(model(inputs), labels)
            loss.backward(retain_graph=options.keep_graphs)
        if options.keep_graphs:
            metrics.append(loss)
        optimizer.step()

    return step, steps_in_a_round


def train(variant, model_name, rank, folder, options, driver):
    """Runs a round whenever the driver says so, and at the end sends its `Result`."""
    prepare_process(options)
    on_gpu = options.device != "cpu"
    clock = time.perf_counter if on_gpu else time.process_time
    if not on_gpu:  # the cores of a shared machine differ in speed, from one second to the next
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[rank % len(cores)]])
    session, start = None, clock()
    if variant in SETTINGS:
        from gradwatch._session import Session

        session = Session({**SETTINGS[variant], "GRADWATCH_DB": f"{folder}/gradwatch.db"})
    opening = clock() - start
    if not options.no_ddp:
        torch.distributed.init_process_group(
            "nccl" if on_gpu else "gloo", init_method=f"file://{folder}/store", rank=rank, world_size=options.ranks
        )
    step, steps_in_a_round = make_step(model_name, PEERS.get(variant, contextlib.nullcontext), options)
    rounds, peaks = [], []
    driver.send(steps_in_a_round)
    while driver.recv():
        start = clock()
        for _ in range(steps_in_a_round):
            step()
        if on_gpu:
            torch.cuda.synchronize()
        rounds.append(clock() - start)
        peaks.append(peak_memory(on_gpu))
        driver.send("done")
        idle = time.process_time()
        driver.poll(None)
        rounds[-1] += 0 if on_gpu else time.process_time() - idle  # the database's thread goes on meanwhile
    start = clock()
    if session:
        if not session.guard.is_on:
            sys.exit("the recorder failed, so there is nothing to measure")
        session.close()
    rounds[-1] += clock() - start
    driver.send(Result(opening, rounds, peak_memory(on_gpu), peaks[-1] - peaks[len(peaks) // 4]))
    driver.recv()  # the other ranks may still need this one


def tell(ranks, message):
    for rank in ranks:
        rank.send(message)
    return [rank.recv() for rank in ranks]


def measure(model_name, variants, options):
    """Returns the number of steps, and each variant's results."""
    context, jobs, processes = multiprocessing.get_context("spawn" if options.memory else "fork"), {}, []
    with tempfile.TemporaryDirectory() as top:
        for variant in variants:
            folder, jobs[variant] = tempfile.mkdtemp(dir=top), []
            for rank in range(options.ranks):
                ours, theirs = context.Pipe()
                arguments = variant, model_name, rank, folder, options, theirs
                processes.append(context.Process(target=train, args=arguments, daemon=True))
                processes[-1].start()
                theirs.close()
                jobs[variant].append(ours)
            steps_in_a_round = max(rank.recv() for rank in jobs[variant])
        rounds = math.ceil(options.steps / steps_in_a_round)
        for _ in range(rounds):
            for ranks in random.sample(list(jobs.values()), len(jobs)):
                tell(ranks, True)
        results = {variant: tell(ranks, False) for variant, ranks in jobs.items()}
        for process in processes:
            process.kill()
            process.join()
    return rounds * steps_in_a_round, results


def seconds_of(ranks, part=0, parts=1):
    count = len(ranks[0].rounds)
    return sum(sum(rank.rounds[part * count // parts : (part + 1) * count // parts]) for rank in ranks)


def print_table(results):
    plain = results["plain"]
    print(f"  {'':18} {'time':>6}   {'by quarter':19}   peak memory   growth   start")
    for variant, ranks in results.items():
        parts = range(4) if len(ranks[0].rounds) >= 4 else ()
        quarters = " ".join(f"{seconds_of(ranks, part, 4) / seconds_of(plain, part, 4):.2f}" for part in parts)
        print(
            f"  {variant:18} {seconds_of(ranks) / seconds_of(plain):.3f}x   {quarters:19}"
            f"   {ranks[0].peak / plain[0].peak:10.3f}x {ranks[0].growth / 1e6:5.0f} MB {ranks[0].opening:5.2f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[3] / "build/dev")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--batch", type=int, default=32, help="of each rank")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--no-ddp", action="store_true")
    parser.add_argument("--keep-graphs", action="store_true", help="every step's graph stays alive, with its saves")
    parser.add_argument("--memory", action="store_true", help="exact peaks, but slow steps")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default=",".join(VARIANTS), help="of " + ", ".join(VARIANTS))
    parser.add_argument("models", nargs="*", default=list(MODELS), metavar="MODEL", help=" or ".join(MODELS))
    options = parser.parse_args()
    variants = list(dict.fromkeys(["plain", *options.only.split(",")]))
    if not set(variants) <= set(VARIANTS) or not set(options.models) <= set(MODELS):
        parser.error("unknown variant or model")
    if min(options.steps, options.ranks, options.batch - 1) < 1:
        parser.error("it takes a step, a rank and a batch of two")
    if options.ranks > 1 and (options.device != "cpu" or options.no_ddp):
        parser.error("several ranks run only on the CPU, under DDP")
    sys.path.append(str(next(options.build.resolve().glob("lib*/gradwatch/python"))))
    from gradwatch._native import build

    build.find_or_build()  # or the fallback would be measured
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    prepare_process(options)
    job = "no DDP" if options.no_ddp else f"DDP on {options.ranks} rank{'s' * (options.ranks > 1)}"
    for name in options.models:
        steps, results = measure(name, variants, options)
        milliseconds = 1000 * seconds_of(results["plain"]) / steps / options.ranks
        print(
            f"PyTorch {torch.__version__} on {options.device}, {name}, batch {options.batch}, {job}: "
            f"{steps} steps of {milliseconds:.2f} ms, in {results['plain'][0].peak / 1e6:.0f} MB"
        )
        print_table(results)


if __name__ == "__main__":
    main()
