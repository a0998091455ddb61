"""`python -m gradwatch`."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def main(recorder_dir, tmp_path):
    def run(python, *arguments):
        variables = {**os.environ, "PYTHONPATH": str(recorder_dir)}
        command = [python, "-m", "gradwatch", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)

    return run


def test_it_is_the_command_and_lends_check_its_interpreter(main):
    job = main(sys.executable, "run", "--no-trace", "--", "sh", "-c", 'echo "$GRADWATCH_PYTHON"; exit 7')
    assert (job.returncode, job.stdout) == (7, sys.executable + "\n")


@pytest.mark.parametrize("pytorch", ["old"], indirect=True)
def test_prepare_leaves_the_write_log_in_the_cache(main, pytorch):
    job = main(pytorch.python, "prepare")
    assert job.returncode == 0, job.stderr
    assert os.path.isfile(job.stdout.partition("is ready: ")[2].strip())


def test_prepare_says_when_there_is_no_pytorch(main):
    job = main(sys.executable, "prepare")
    assert job.returncode == 2 and "needs PyTorch" in job.stderr and "Traceback" not in job.stderr
