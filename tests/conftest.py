"""Fixtures that every end-to-end test shares. ctest says which build to test; by hand it is build/dev."""

import json
import os
import subprocess
from pathlib import Path

import pytest

SOURCE_DIR = Path(__file__).resolve().parent.parent
BUILD_DIR = Path(os.environ.get("GW_TEST_BUILD_DIR", SOURCE_DIR / "build" / "dev"))

# Open MPI on one host, on loopback, with more ranks than cores and perhaps as root.
LOOPBACK_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


# These pass through, so that the same tests can run on another device.
DEVICE_CHOICE = ("GRADWATCH_DEVICE", "GRADWATCH_CUDA_MODULE")


def pytest_configure():
    for name in [name for name in os.environ if name.startswith("GRADWATCH_") and name not in DEVICE_CHOICE]:
        del os.environ[name]
    os.environ.update(LOOPBACK_MPI)
    # Tests run side by side, and OpenMP threads that share a core spend their time waiting for each other.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def source_dir():
    return SOURCE_DIR


@pytest.fixture(scope="session")
def build_dir():
    return BUILD_DIR


@pytest.fixture(scope="session")
def tools_dir():
    return Path(os.environ.get("GW_TEST_TOOLS_DIR", Path.home() / ".cache" / "gradwatch"))


@pytest.fixture
def gradwatch(tmp_path):
    """Runs the built command in the test's own folder, and returns the finished process."""

    def run(*arguments, cwd=tmp_path, env=None, timeout=300):
        return subprocess.run(
            [BUILD_DIR / "bin" / "gradwatch", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "XDG_CACHE_HOME": str(tmp_path / ".cache"), **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )

    return run


@pytest.fixture
def write(tmp_path):
    """Writes files, given as a mapping from names to text, bytes or JSON values, into the test's folder."""

    def write_files(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, (str, bytes)) else json.dumps(content, indent=2)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    return write_files


@pytest.fixture
def check(gradwatch):
    """Runs `gradwatch check` for JSON. The result also has `report`, `found` and `omitted`."""

    def run(*arguments, **options):
        result = gradwatch("check", "--format", "json", *arguments, **options)
        assert result.stdout, result.stderr
        result.report = json.loads(result.stdout)
        result.found = [(item["rule"], Path(item["file"]).name, item["line"]) for item in result.report["findings"]]
        result.omitted = [Path(item["file"]).name for item in result.report["not_analysed"]]
        assert result.returncode == (2 if result.omitted else 1 if result.found else 0), result.stderr
        return result

    return run
