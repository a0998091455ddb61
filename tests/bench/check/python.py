#!/usr/bin/env python3
"""Times `gradwatch check` on the Python packages in a folder, beside `python -m compileall`. None of them is run."""

import argparse
import os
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
        cache = {"XDG_CACHE_HOME": str(scratch / "cache")}
        compile_all = [sys.executable, "-I", "-X", f"pycache_prefix={scratch}/pyc", "-m", "compileall", "-qq", "."]
        peer = total(measure(compile_all, package) for package in packages)
        show("compileall", peer, peer)
        show("cold", total(measure(check, package, **cache) for package in packages), peer)
        for package in packages:
            with max(package.rglob("*.py"), key=lambda path: path.stat().st_size).open("a") as largest:
                largest.write("\nEDITED = True\n")
        show("one change in each", total(measure(check, package, **cache) for package in packages), peer)

        small, large = (measure([*check, "--no-cache"], write_model(scratch / str(n), n)) for n in (200, 2000))
        show("a model of 200 files", small, small)
        show("a model of 2,000 files", large, small)


if __name__ == "__main__":
    main()
