"""A real `git commit` through real pre-commit, which builds the hook from a clone of this source tree."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from programs import CLEAN, STEP, inside

TRAIN = """\
import torch
import yaml
from losses import loss_of

config = yaml.safe_load(open("config.yaml"))
model = torch.nn.Linear(4, 4)
loss_of(model(torch.randn(8, 4)), config["in_place"]).backward()
"""
LOSSES = """\
def loss_of(scores, in_place):
    weights = scores.sigmoid()
    if in_place:
        weights += 1
    return weights.sum()
"""


@pytest.fixture
def hook_repository(git, source_dir, tmp_path):
    """The source tree as it is now, committed or not. Returns its URL and revision."""
    copy = tmp_path / "gradwatch"
    shutil.copytree(source_dir, copy, ignore=shutil.ignore_patterns(".git", "build", ".*_cache", ".venv"))
    git("init", "-q", cwd=copy)
    git("add", ".", cwd=copy)
    git("commit", "-qm", "Snapshot", cwd=copy)
    return copy.as_uri(), git("rev-parse", "HEAD", cwd=copy).stdout.strip()


@pytest.fixture
def environment(tmp_path):
    """Builds without a network, from the build back end of the test tools, and without optimising."""
    back_end = importlib.util.find_spec("scikit_build_core")
    if not back_end or not importlib.util.find_spec("pre_commit"):
        pytest.skip("pre-commit or scikit-build-core is not installed")
    return {
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one the wrong way round
        "PIP_NO_INDEX": "1",
        "PRE_COMMIT_HOME": str(tmp_path / "pre-commit"),
        "PYTHONPATH": str(Path(back_end.origin).parent.parent),
        "SKBUILD_CMAKE_BUILD_TYPE": "None",
        "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "XDG_DATA_HOME": str(tmp_path / "data"),
    }


@pytest.fixture
def commit(git, write, hook_repository, environment, tmp_path):
    """Commits all of the folder `project`, a repository that has the hook."""
    project = tmp_path / "project"
    url, revision = hook_repository
    settings = {"repos": [{"repo": url, "rev": revision, "hooks": [{"id": "gradwatch"}]}]}
    write({"project/.pre-commit-config.yaml": settings})
    git("init", "-q", cwd=project)
    installing = {**os.environ, **environment, "GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=project, env=installing, check=True)

    def commit_all():
        git("add", ".", cwd=project)
        return git("commit", "-m", "Train", cwd=project, env=environment, must_pass=False)

    return commit_all


def test_the_hook_refuses_the_bug_in_c_until_it_is_fixed(git, write, commit, tmp_path):
    project = tmp_path / "project"
    write(inside("project", {**CLEAN, "step.c": STEP, "tools/old_script.py": "print 'Python 2'\n"}))

    def assert_refused():
        result = commit()
        assert result.returncode == 1
        assert "step.c:6:25: error: GW001" in result.stdout, result.stdout

    assert_refused()
    write(inside("project", CLEAN))
    assert commit().returncode == 0

    write({"project/step.c": STEP})  # only the helper changes; the model is made in main.c
    assert_refused()
    (installed,) = (tmp_path / "pre-commit").glob("*/py_env-*/bin/gradwatch")
    subprocess.run([installed, "check", "--no-cache", "--fix"], cwd=project, check=True)
    assert commit().returncode == 0
    assert git("rev-list", "--count", "HEAD", cwd=project).stdout == "2\n"
    assert git("show", "HEAD:step.c", cwd=project).stdout.count("gw_forward(") == 2


def test_without_libclang_the_hook_guards_python_and_its_configs(write, commit, environment, tmp_path):
    environment["CMAKE_ARGS"] = "-DLIBCLANG_ROOT=/nonexistent"
    files = {"train.py": TRAIN, "losses.py": LOSSES, "config.yaml": "in_place: false\n", "csrc/op.c": "int op;\n"}
    write(inside("project", files))
    first = commit()
    assert first.returncode == 0, first.stdout
    assert list((tmp_path / "pre-commit").glob("**/gradwatch-parse")) == []

    for change in ({"config.yaml": "in_place: true\n"}, {"losses.py": LOSSES.replace("if in_place", "if True")}):
        write(inside("project", {**files, **change}))
        result = commit()
        assert result.returncode == 1 and "losses.py:4:9: error: GW003" in result.stdout, result.stdout
