import os
import subprocess

import pytest


@pytest.fixture
def git(tmp_path):
    """Runs Git in the test's folder, apart from the user's settings and from any repository that runs the tests."""
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    isolated = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    isolated.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")

    def run(*arguments, cwd=tmp_path, env=None, must_pass=True):
        result = subprocess.run(
            ["git", *identity, *map(str, arguments)],
            cwd=cwd,
            env={**isolated, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert result.returncode == 0 or not must_pass, result.stdout
        return result

    return run
