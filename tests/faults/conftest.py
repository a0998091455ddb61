import re
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent.parent / "distributed"))
from finished_job import Job  # noqa: E402 - it is in the folder that the line above adds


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
        return Job(job.returncode, job.stdout, job.stderr, tmp_path / "gradwatch.db")

    return run
