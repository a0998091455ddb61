"""The models of the libraries that run a job agree with the real ones on two CPU ranks.

A scenario is a function without parameters in jobs/with_*.py. Its name ends in the rule that it breaks, if any.
"""

import ast
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

JOBS = Path(__file__).parent / "jobs"
HELPERS = {"tokens"}
SCENARIOS = [
    f"{path.stem}.{node.name}"
    for path in sorted(JOBS.glob("with_*.py"))
    for node in ast.parse(path.read_text()).body
    if isinstance(node, ast.FunctionDef) and not ast.unparse(node.args) and node.name not in HELPERS
]
OUTCOMES = {"GW001": "raises", "GW002": "raises", "GW005": "drifts", "GW007": "hangs"}


def rule_of(scenario):
    ending = scenario[-5:].upper()
    return ending if ending in OUTCOMES else None


@pytest.fixture(scope="module")
def real_outcomes(tools_dir, tmp_path_factory):
    python = tools_dir / "torch-current" / "bin" / "python"
    if not python.exists():
        pytest.skip("needs the current PyTorch, which scripts/setup installs")
    folder = tmp_path_factory.mktemp("ranks")
    launch = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "1"}
    launch |= {"GROUP_RANK": "0", "TORCHELASTIC_RUN_ID": "test", "GLOO_SOCKET_IFNAME": "lo"}
    launch |= {"ACCELERATE_USE_CPU": "1", "HF_HUB_OFFLINE": "1"}
    ranks = [
        subprocess.Popen(
            [python, "-B", JOBS / "run.py", *SCENARIOS],
            cwd=folder,
            env={**os.environ, **launch, "RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [rank.wait(timeout=600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    return json.loads((folder / "outcomes0.json").read_text())


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_real_library_does_what_the_name_says(scenario, real_outcomes):
    assert real_outcomes[scenario] == OUTCOMES.get(rule_of(scenario), "trains")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_check_predicts_it(scenario, gradwatch, tmp_path):
    module = scenario.partition(".")[0]
    for name in ("common.py", f"{module}.py"):
        shutil.copy(JOBS / name, tmp_path)
    (tmp_path / "train.py").write_text(f"import {module}\n\n{scenario}()\n")
    answer = json.loads(gradwatch("check", "--format", "json", "--torch", "2.4", "train.py").stdout)
    assert {finding["rule"] for finding in answer["findings"]} == {rule_of(scenario)} - {None}
    assert rule_of(scenario) or answer["coverage"]["checked"] > 0
