import os
import subprocess

import pytest
from finished_job import Job


@pytest.fixture
def launch(build_dir, gradwatch, tmp_path):
    """Runs a program of this folder under the user's own mpirun, or alone if `ranks` is None. A hang fails the test."""

    def run(program, *arguments, ranks=2, **settings):
        launcher = ["mpirun", "-n", str(ranks)] if ranks else []
        command = [*launcher, build_dir / "tests" / "distributed" / f"distributed_{program}", *arguments]
        # Open MPI leaks, so LeakSanitizer judges only the runs without it.
        leaks = {"ASAN_OPTIONS": "detect_leaks=0"} if ranks else {}
        environment = {**os.environ, "OMP_NUM_THREADS": "1", **leaks, **settings}
        # Unlike a kill, timeout's SIGTERM lets mpirun end its ranks.
        job = subprocess.run(
            ["timeout", "120", *command], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert job.returncode != 124, f"the job hung:\n{job.stderr}"
        gradwatch("query", "SELECT 1")  # merges the ranks' files
        return Job(job.returncode, job.stdout, job.stderr, tmp_path / "gradwatch.db")

    return run
