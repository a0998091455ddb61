"""Drives worker.c and worker.py."""

import os
import subprocess
from pathlib import Path

FILLING_STEPS = 10_000  # the recorder's buffers and the queue of tombstones reach their size
FLAT_STEPS = 10_000

# How much growth counts as flat, by whether the trace is on. Without it, the smallest leak in each step is too much.
# With it, the bounded buffers of the recorder and of SQLite may still be filling.
FLAT_MEGABYTES = {False: 0.1, True: 2.0}


class Worker:
    def __init__(self, command, folder, threads, traced=True):
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, "OMP_NUM_THREADS": str(threads), "GRADWATCH_NO_TRACE": str(int(not traced))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.greeting = self._read()
        self.megabytes_at_start = self.megabytes("VmRSS")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def _read(self):
        words = self.process.stdout.readline().split()
        if not words:
            raise RuntimeError(f"{self.process.args} ended with status {self.process.wait()}")
        return words

    def train(self, steps):
        """Returns the median seconds of a step, and the last loss."""
        print(steps, file=self.process.stdin, flush=True)
        seconds, loss = self._read()
        return float(seconds), float(loss)

    def megabytes(self, field):
        """VmRSS is the resident memory now, and VmHWM its peak."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def gradwatch_worker(build_dir, model, folder, threads, traced=True):
    return Worker([Path(build_dir).resolve() / "tests/bench/training/training_worker", model], folder, threads, traced)


def memory_over_many_steps(worker):
    """Resident megabytes before and after FLAT_STEPS steps, once the caches have filled."""
    worker.train(FILLING_STEPS)
    before = worker.megabytes("VmRSS")
    worker.train(FLAT_STEPS)
    return before, worker.megabytes("VmRSS")
