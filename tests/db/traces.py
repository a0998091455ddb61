"""Making traces with fake_rank, and reading them as a user of plain SQLite would."""

import contextlib
import os
import sqlite3
import subprocess
import time

import pytest


def rows(database, sql, *parameters):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql, parameters).fetchall()


def value(database, sql, *parameters):
    ((only,),) = rows(database, sql, *parameters)
    return only


def wait_until(condition):
    """The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def on_small_disk(folder, size, script, *arguments):
    """Runs a shell script in `folder`, in which disk/ is a file system of that size. Skips where it may not."""
    (folder / "disk").mkdir(exist_ok=True)
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    prelude = f"mount -t tmpfs -o size={size} none disk"
    if subprocess.run([*mount, prelude], cwd=folder, capture_output=True, check=False).returncode:
        pytest.skip("this system does not let a test mount a small file system")
    command = [*mount, f"{prelude} && {{ {script}; }}", "sh", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)


class FakeRanks:
    """Starts fake_rank in a folder. Keyword arguments are its options, or in capitals, GRADWATCH_ variables."""

    def __init__(self, build_dir, folder):
        self.program = build_dir / "tests" / "db" / "fake_rank"
        self.folder = folder
        self.db = folder / "gradwatch.db"
        self.started = []

    def start(self, prefix=(), env=None, **options):
        variables = {f"GRADWATCH_{name}": str(it) for name, it in options.items() if name.isupper()}
        flags = [f"--{name.replace('_', '-')}={it}" for name, it in options.items() if name.islower()]
        process = subprocess.Popen(
            [*map(str, prefix), self.program, *flags],
            cwd=self.folder,
            env={**os.environ, **variables, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.started.append(process)
        return process

    def record(self, world_size=1, **options):
        """Runs a whole job. Several ranks need a RUN_ID."""
        for process in [self.start(rank=rank, world_size=world_size, **options) for rank in range(world_size)]:
            assert process.communicate()[1] == ""
            assert process.returncode == 0

    def start_and_hold(self, **options):
        """Returns once the rank waits, in step 0 unless told otherwise. communicate() lets it go on."""
        process = self.start(**{"wait_at": 0, **options})
        assert process.stdout.readline() == "waiting\n"
        return process

    def files(self):
        return sorted(self.folder.glob("gradwatch.db.ranks/*.db"))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.started:
            process.kill()
            process.wait()
