"""Runs PyTorch programs under the recorder, on Debian's PyTorch 1.13 and on a current release."""

import json
import os
import socket
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ONE_THREAD_ON_LOOPBACK = {
    "GLOO_SOCKET_IFNAME": "lo",
    "MASTER_ADDR": "127.0.0.1",
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def pytest_configure():
    os.environ.update(ONE_THREAD_ON_LOOPBACK)


@pytest.fixture(scope="session", autouse=True)
def shared_write_logs(tools_dir):
    """The native write log takes half a minute to build, so all tests and build trees share one for each PyTorch."""
    os.environ["GRADWATCH_CACHE_DIR"] = str(tools_dir / "write-log")


@pytest.fixture(scope="session")
def is_exhaustive():
    return os.environ.get("GW_TEST_EXHAUSTIVE") == "1"


@pytest.fixture
def free_port():
    def find():
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            return str(listener.getsockname()[1])

    return find


@pytest.fixture(scope="session")
def recorder_dir(build_dir):
    return next(build_dir.glob("lib*/gradwatch/python"))


@dataclass
class PyTorch:
    """An interpreter that has torch, and its fork server."""

    python: Path
    version: tuple
    server: subprocess.Popen

    @property
    def is_old(self):
        return self.version < (2, 0)

    @property
    def broadcast_bumps(self):
        return self.version < (2, 12)


def start_pytorch(python):
    probe = [python, "-c", "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"]
    if not python.exists() or subprocess.run(probe, check=False).returncode:
        pytest.skip(f"{python} has no torch: run scripts/setup")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, HERE / "fork_server.py"], **pipes) as server:
        yield PyTorch(python, tuple(json.loads(server.stdout.readline())), server)


@pytest.fixture(scope="session")
def old_pytorch(shared_write_logs):
    yield from start_pytorch(Path("/usr/bin/python3"))


@pytest.fixture(scope="session")
def current_pytorch(tools_dir, shared_write_logs):
    """GW_TEST_PYTHON names an interpreter with another release to try in its place."""
    yield from start_pytorch(Path(os.environ.get("GW_TEST_PYTHON", tools_dir / "torch-current/bin/python")))


@pytest.fixture(params=["old", "current"])
def pytorch(request):
    """A test that parametrizes `pytorch` indirectly runs on the versions that it names."""
    return request.getfixturevalue(f"{request.param}_pytorch")


@pytest.fixture
def query(gradwatch):
    def rows(sql, **options):
        result = gradwatch("query", "--format", "json", sql, **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return rows


@dataclass
class Job:
    statuses: list
    outputs: list
    errors: list
    folder: Path
    query: object

    @property
    def stderr(self):
        return "".join(self.errors)

    def rows(self, sql):
        return self.query(sql, cwd=self.folder)

    def conflicts(self):
        return self.rows("SELECT * FROM conflicts ORDER BY rank, seq")

    def assert_quiet(self):
        assert self.statuses == [0] * len(self.statuses), self.stderr
        said = self.stderr.replace("gradwatch: note: torch.compile is in use", "")
        assert "gradwatch:" not in said and "GW0" not in said, self.stderr


@pytest.fixture
def train(pytorch, recorder_dir, query, free_port, tmp_path):
    """Runs a program in a folder of its own. With `record=None` there is no recorder."""

    def run(program, *arguments, ranks=1, record="cheap", env=None):
        run_id = uuid.uuid4().hex
        folder = tmp_path / run_id
        folder.mkdir()
        settings = {"GRADWATCH_RECORD": record or "", "GRADWATCH_RUN_ID": run_id, "MASTER_PORT": free_port()}
        job = {
            "command": [str(HERE / "programs" / program), *map(str, arguments)],
            "folder": str(folder),
            "ranks": ranks,
            "env": {**settings, **(env or {})},
            "recorder": record and str(recorder_dir),
        }
        print(json.dumps(job), file=pytorch.server.stdin, flush=True)
        statuses = json.loads(pytorch.server.stdout.readline())
        outputs = [(folder / f"rank{rank}.out").read_text() for rank in range(ranks)]
        errors = [(folder / f"rank{rank}.err").read_text() for rank in range(ranks)]
        return Job(statuses, outputs, errors, folder, query)

    return run
