import subprocess

import pytest

VERSION = "import importlib.metadata as m; print('.'.join(m.version('torch').split('.')[:2]))"


@pytest.fixture(scope="session")
def pytorch_pythons(tools_dir):
    """The interpreters that have the oldest and the newest PyTorch that the models describe, by version."""
    pythons = {"1.13": "/usr/bin/python3", "2.13": str(tools_dir / "torch-current" / "bin" / "python")}
    for version, python in pythons.items():
        try:
            found = subprocess.run([python, "-c", VERSION], capture_output=True, text=True, check=False).stdout
        except FileNotFoundError:
            found = ""
        if found.strip() != version:
            pytest.skip(f"needs PyTorch {version} in {python}")
    return pythons
