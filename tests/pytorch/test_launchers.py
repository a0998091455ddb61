"""Whole commands: `gradwatch run` in front of the usual launchers."""

import json
import os
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

on_current = pytest.mark.parametrize("pytorch", ["current"], indirect=True)


def torchrun(pytorch, port):
    options = ["--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port]
    return [pytorch.python, "-m", "torch.distributed.run", *options]


@on_current
def test_a_resnet_on_two_views_under_torchrun_and_accelerate_is_explained(gradwatch, query, pytorch, free_port):
    job = gradwatch("run", "--", *torchrun(pytorch, free_port()), HERE / "programs/two_views.py")
    assert job.returncode == 0 and "GW001 buffer-broadcast:" not in job.stderr, job.stderr
    assert query("SELECT world_size, status FROM runs") == [{"world_size": 2, "status": "ok"}]
    assert query("SELECT rank, count(*) AS tensors FROM conflicts GROUP BY rank") == [
        {"rank": rank, "tensors": 106} for rank in range(2)
    ]
    explanation = gradwatch("explain").stdout
    for part in ("GW001", "layer4.2.bn3.running_mean [2048]", "harmless", "(confirmed)", "model.no_sync()"):
        assert part in explanation
    assert [f"two_views.py:{line}" in explanation for line in (11, 12, 13)] == [True] * 3


@pytest.mark.parametrize("pytorch", ["old"], indirect=True)
@pytest.mark.parametrize("start_method", ["spawn", "fork"])
def test_ranks_that_the_job_starts_itself_are_recorded(gradwatch, query, pytorch, tmp_path, start_method):
    job = gradwatch("run", "--", pytorch.python, HERE / "programs/spawned.py", start_method, tmp_path / "store")
    assert job.returncode == 0 and job.stderr.count("GW005 unreduced-gradients:") == 2, job.stderr
    assert query("SELECT world_size, status FROM runs") == [{"world_size": 2, "status": "ok"}]
    assert [row["rank"] for row in query("SELECT rank FROM conflicts ORDER BY rank")] == [0, 1]


@on_current
def test_compiled_code_compiles_as_it_does_alone(train, is_exhaustive):
    ranks = 2 if is_exhaustive else 1
    alone = train("compiled.py", ranks=ranks, record=None)
    for record in ("cheap", "full"):
        job = train("compiled.py", ranks=ranks, record=record)
        assert job.statuses == alone.statuses == [0] * ranks, job.stderr
        assert json.loads(job.outputs[0]) == json.loads(alone.outputs[0])
        assert job.errors[0].count("gradwatch:") == job.errors[0].count("compiled regions are not recorded") == 1
        assert job.conflicts() == []


def test_other_python_processes_are_left_alone(gradwatch, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sitecustomize.py").write_text("is_mine = True")
    loaded = "sorted(m for m in sys.modules if m.startswith(('torch', 'gradwatch')))"
    program = f"import sys, sitecustomize; print(sitecustomize.is_mine, {loaded})"
    path = os.pathsep.join(filter(None, [str(tmp_path / "own"), os.environ.get("PYTHONPATH")]))
    job = gradwatch("run", "--", sys.executable, "-c", program, env={"PYTHONPATH": path})
    assert (job.returncode, job.stdout) == (0, "True ['gradwatch', 'gradwatch._startup']\n")
