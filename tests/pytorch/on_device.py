"""Runs the reported cases with a device as PyTorch's default, and checks what the recorder says. For scripts/test-gpu.

    PYTHON_WITH_TORCH tests/pytorch/on_device.py --build build/dev --device cuda [CASE...]

Each rank is a fork of this process, which has imported torch but never touched the device. Two ranks share one GPU,
over gloo.
"""

import argparse
import json
import multiprocessing
import os
import runpy
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

CASES = {path.parent.name: path.parent for path in Path(__file__).resolve().parent.glob("**/cases/*/expected.json")}
HOST_ONLY = (".numpy()", "dist.recv(")  # gloo sends and receives only the host's tensors
SECONDS_FOR_A_JOB = 120


def run_rank(program, device, folder, rank):
    from gradwatch._session import Session

    os.environ["RANK"] = str(rank)
    os.dup2(os.open(f"{folder}/rank{rank}.err", os.O_WRONLY | os.O_CREAT), 2)
    torch.set_default_device(device)
    session = Session({"GRADWATCH_DB": f"{folder}/gradwatch.db", "GRADWATCH_RUN_ID": "run"})
    try:
        runpy.run_path(str(program), run_name="__main__")
    finally:
        session.close()


def run_job(program, ranks, options):
    """Returns whether every rank succeeded, the conflicts, and what rank 0 printed."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        os.environ.update(MASTER_PORT=str(listener.getsockname()[1]), WORLD_SIZE=str(ranks))
    with tempfile.TemporaryDirectory() as folder:
        start = multiprocessing.get_context("fork").Process
        workers = [start(target=run_rank, args=(program, options.device, folder, rank)) for rank in range(ranks)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join(SECONDS_FOR_A_JOB)
            worker.kill()
        query = [
            options.build / "bin/gradwatch",
            "query",
            "--format",
            "json",
            "SELECT * FROM conflicts ORDER BY rank, seq",
        ]
        rows = subprocess.run(query, cwd=folder, capture_output=True, text=True, check=False).stdout
        return (
            all(worker.exitcode == 0 for worker in workers),
            json.loads(rows or "[]"),
            Path(folder, "rank0.err").read_text(),
        )


def mistake_in(case, options):
    expected = json.loads((case / "expected.json").read_text())
    _, conflicts, said = run_job(case / "train.py", expected["ranks"], options)
    if not conflicts:
        return f"no conflict was recorded\n{said}"
    wanted = {key: expected[key] for key in ("tensor", "saved_line", "write_line") if expected[key] is not None}
    if any(conflicts[0][key] != value for key, value in wanted.items()):
        return f"expected {wanted}, and found {conflicts[0]}"
    is_wrong = any(conflict["harm"] == "wrong_gradient" for conflict in conflicts)
    if expected["gradient_wrong_if_unchecked"] not in (None, is_wrong):
        return f"the harm is not as measured on the CPU: {conflicts[0]}"
    has_passed, conflicts, said = run_job(case / "fixed.py", expected["ranks"], options)
    return None if has_passed and not conflicts else f"the fixed program failed or was accused\n{said}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--device", required=True)
    parser.add_argument("cases", nargs="*", default=sorted(CASES))
    options = parser.parse_args()
    sys.path.append(str(next(options.build.glob("lib*/gradwatch/python"))))
    from gradwatch._native import build

    if build.main() != 0:
        return 2
    os.environ.update(MASTER_ADDR="127.0.0.1", GLOO_SOCKET_IFNAME="lo")
    torch.optim.SGD([torch.zeros(1)], lr=1)  # the first optimizer imports much more
    failures = 0
    for case in map(CASES.__getitem__, options.cases):
        if options.device != "cpu" and any(words in (case / "train.py").read_text() for words in HOST_ONLY):
            print(f"{case.name}: skipped, since it needs the host's memory")
            continue
        mistake = mistake_in(case, options)
        failures += mistake is not None
        print(f"{case.name}: {'passed' if mistake is None else 'FAILED: ' + mistake}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
