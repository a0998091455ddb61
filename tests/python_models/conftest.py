import json
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

Answer = namedtuple("Answer", "findings notes")

# `check` prints no values, but shows how a comparison goes: GW006 if it is true, GW003 if false, both if unknown.
COMPARISON = """
probe = torch.rand(1, requires_grad=True).exp()
if value == {}:
    probe.backward()
else:
    probe.detach().add_(1)
probe.backward()
"""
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


@pytest.fixture
def check_each(gradwatch, tmp_path_factory):
    """Checks programs, given as {name: source}, in one run. Returns the findings and the notes of each."""

    def check(programs, version):
        names = {f"p{number}": name for number, name in enumerate(programs)}
        folder = tmp_path_factory.mktemp("programs")
        for stem, name in names.items():
            (folder / f"{stem}.py").write_text(programs[name])
        result = gradwatch("check", "--format", "json", "--torch", version, ".", cwd=folder)
        assert result.returncode in (0, 1), result.stdout + result.stderr
        report = json.loads(result.stdout)
        answers = {name: Answer([], []) for name in programs}
        for finding in report["findings"]:
            answers[names[Path(finding["file"]).stem]].findings.append(finding)
        for note in report["notes"]:
            answers[names[Path(note["file"]).stem]].notes.append(note["message"])
        return answers

    return check


@pytest.fixture
def run_each(pytorch_pythons):
    """Runs programs, given as {name: source}, in one process of real PyTorch. See real.py for the outcomes."""

    def run(programs, version):
        command = [pytorch_pythons[version], "-B", Path(__file__).with_name("real.py")]
        result = subprocess.run(command, input=json.dumps(programs), stdout=subprocess.PIPE, text=True, check=True)
        return json.loads(result.stdout)

    return run


@pytest.fixture
def disagreeing_values(check_each):
    """The programs for which `check` does not know the global `value` to be what the real run gave."""

    def compare(programs, real, version):
        answers = check_each({n: text + COMPARISON.format(real[n]["value"]) for n, text in programs.items()}, version)
        rules = {name: {finding["rule"] for finding in answer.findings} for name, answer in answers.items()}
        return {name: f"{sorted(found)}, really {real[name]}" for name, found in rules.items() if found != {"GW006"}}

    return compare
