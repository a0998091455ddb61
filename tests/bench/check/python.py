#!/usr/bin/env python3
"""Times `gradwatch check` on the Python packages in a folder, beside `python -m compileall`. None of them is run.

Each row is the sum over all the packages. The warm rows follow an edit to one file: one of 15 that are drawn at random,
or the largest of a package.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LAYER = """\
import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU(inplace=True))

    def forward(self, x):
        return x + torch.tanh(self.layers(x))
"""
TRAINING = """
model = DistributedDataParallel(nn.Sequential(*[block.Block() for block in blocks]))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x in torch.load("data.pt"):
    model(x).sum().backward()
    optimizer.step()
"""


def measure(command, folder, **environment):
    """Seconds on the clock, CPU seconds, and the MiB of the largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, env={**os.environ, **environment})
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{command} in {folder} ended with {process.returncode}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def total(costs):
    clocks, processors, memories = zip(*costs, strict=True)
    return sum(clocks), sum(processors), max(memories)


def write_model(folder, count):
    folder.mkdir()
    names = [f"block_{i}" for i in range(count)]
    for name in names:
        (folder / f"{name}.py").write_text(LAYER)
    imports = "import torch\nfrom torch import nn\nfrom torch.nn.parallel import DistributedDataParallel\n"
    (folder / "train.py").write_text(f"{imports}import {', '.join(names)}\nblocks = [{', '.join(names)}]{TRAINING}")
    return folder


def show(name, cost, peer):
    print(
        f"{name:24}{cost[0]:7.2f} s {cost[0] / peer[0]:6.2f}x   CPU {cost[1]:7.2f} s {cost[1] / peer[1]:6.2f}x"
        f"   {cost[2]:5.0f} MiB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path, help="a folder with one unpacked wheel in each of its folders")
    parser.add_argument("--build-dir", type=Path, default=Path(__file__).resolve().parents[3] / "build" / "dev")
    options = parser.parse_args()
    check = [options.build_dir.resolve() / "bin" / "gradwatch", "check"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        packages = sorted(shutil.copytree(options.packages, scratch / "packages").glob("[!.]*/"))
        setting = {"XDG_CACHE_HOME": str(scratch / "cache"), "GRADWATCH_PYTHON": sys.executable}
        compile_all = [sys.executable, "-I", "-X", f"pycache_prefix={scratch}/pyc", "-m", "compileall", "-qq", "."]
        costs = [(measure(compile_all, package), measure(check, package, **setting)) for package in packages]
        peer, cold = map(total, zip(*costs, strict=True))
        show("compileall", peer, peer)
        show("cold", cold, peer)

        def check_all(edited=None):
            if edited:
                with edited.open("a") as file:
                    file.write("\nEDITED = True\n")
            return total(measure(check, package, **setting) for package in packages)

        show("no change", check_all(), peer)
        sources = sorted((scratch / "packages").rglob("*.py"))
        largest = [max(package.rglob("*.py"), key=lambda path: path.stat().st_size) for package in packages]
        for name, files in [("a random file", random.Random(0).sample(sources, 15)), ("a largest file", largest)]:
            costs = sorted(map(check_all, files))
            show(f"{name}, median", costs[len(costs) // 2], peer)
            show(f"{name}, worst", costs[-1], peer)

        small, large = (measure([*check, "--no-cache"], write_model(scratch / str(n), n)) for n in (200, 2000))
        show("a model of 200 files", small, small)
        show("a model of 2,000 files", large, small)


if __name__ == "__main__":
    main()
