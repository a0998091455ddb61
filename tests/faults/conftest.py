import contextlib
import re
import sqlite3
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    database: Path

    def rows(self, query):
        with contextlib.closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(query).fetchall()

    @property
    def rules(self):
        return {rule for (rule,) in self.rows("SELECT rule FROM conflicts")}


@pytest.fixture
def train(gradwatch, build_dir, tmp_path):
    """Builds the sources as a user would, and runs the program under `gradwatch run`."""

    def run(*sources, arguments=(), flags=(), ranks=2):
        (library,) = build_dir.glob("lib*/libgradwatch.so")
        if re.search(r"GRADWATCH_SANITIZE:BOOL=(ON|TRUE)", (build_dir / "CMakeCache.txt").read_text()):
            flags = [*flags, "-fsanitize=address,undefined"]
        linking = [library, f"-Wl,-rpath,{library.parent}", "-lm", "-o", tmp_path / "program"]
        subprocess.run(["cc", "-w", f"-I{build_dir}/include", *flags, *sources, *linking], check=True)
        # Open MPI leaks, so LeakSanitizer judges only the runs without it.
        launching, leaks = (["-n", ranks], {"ASAN_OPTIONS": "detect_leaks=0"}) if ranks > 1 else ([], {})
        job = gradwatch("run", *launching, "--", "./program", *arguments, env=leaks)
        return Outcome(job.returncode, job.stdout, job.stderr, tmp_path / "gradwatch.db")

    return run
