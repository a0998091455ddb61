"""The recorder on a stand-in accelerator, whose backward runs on its own thread and whose waits are counted.

It has no streams, cuDNN or NCCL, so it is no evidence about a GPU.
"""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
AUDITED_STEPS = {0, 1, 2, 4, 8, 16}

pytestmark = pytest.mark.parametrize("pytorch", ["current"], indirect=True)


@pytest.fixture(scope="session")
def stand_in(current_pytorch, tools_dir):
    """Built once for each PyTorch, beside the write logs."""
    prefix, source = current_pytorch.python.parents[1], HERE / "stand_in.cpp"
    key = source.read_bytes() + str((prefix / "lib/libtorch_cpu.so").stat().st_mtime_ns).encode()
    library = tools_dir / "write-log" / f"stand-in-{hashlib.sha256(key).hexdigest()[:16]}.so"
    if not library.exists():
        library.parent.mkdir(exist_ok=True)
        built = library.with_suffix(f".{os.getpid()}")
        options = ["-std=c++20", "-w", "-shared", "-fPIC", f"-I{prefix}/include", f"-L{prefix}/lib"]
        subprocess.run(["g++", *options, source, "-lc10", "-ltorch_cpu", "-o", built], check=True)
        built.replace(library)
    return library


@pytest.fixture
def run(train, stand_in):
    def run(name, device="standin", env=None, **options):
        job = train(HERE / "jobs.py", device, name, env={"GW_TEST_STAND_IN": str(stand_in), **(env or {})}, **options)
        assert not any(job.statuses) and "gradwatch: note" not in job.stderr, job.stderr
        return job

    return run


@pytest.mark.parametrize(
    ("name", "ranks", "wrong"),
    [
        ("eval_then_train_under_ddp", 2, {"GW004"}),
        ("fused_step_before_a_backward", 1, {"GW002"}),
        ("buffer_under_a_checkpoint", 1, {"GW009"}),
        ("fused_step_that_the_scaler_skips", 1, set()),
        ("gradient_penalty", 1, set()),
    ],
)
def test_the_device_gets_the_conflicts_of_the_cpu(run, name, ranks, wrong):
    on_cpu, on_device = (run(name, device, ranks=ranks).conflicts() for device in ("cpu", "standin"))
    assert {row["rule"] for row in on_device if row["harm"] == "wrong_gradient"} == wrong
    assert len(on_device) == len(on_cpu)
    for found, expected in zip(on_device, on_cpu):
        for key in ("rank", "step", "rule", "tensor", "harm", "saved_line", "write_line", "backward_line"):
            assert found[key] == expected[key], key
        error = expected["gradient_error"]
        assert found["gradient_error"] == (None if error is None else pytest.approx(error, rel=1e-2))


@pytest.mark.parametrize("policy", ["warn", "protect"])
def test_only_an_audited_step_waits_and_only_once_and_never_under_capture(run, policy):
    job = run("waits", ranks=2, env={"GRADWATCH_ON_CONFLICT": policy})
    for plain, watched in zip(run("waits", ranks=2, record=None).outputs, job.outputs):
        plain, watched = json.loads(plain), json.loads(watched)
        added = [ours - theirs for ours, theirs in zip(watched["waits"], plain["waits"])]
        assert all(count <= (step in AUDITED_STEPS - {8}) for step, count in enumerate(added)), added
        assert any(added) and not watched["invalidated"]
    assert {row["harm"] for row in job.conflicts()} == {"harmless"}
    assert {row["step"] for row in job.conflicts()} == set(range(18))


def test_a_conflict_of_unknown_harm_has_the_next_step_audited(run):
    job = run("second_model_on_the_same_lines", ranks=2)
    assert {row["harm"] for row in job.conflicts() if row["step"] > 9} == {"harmless"}


@pytest.mark.parametrize("env", [{"GRADWATCH_RECORD": "full"}, {"GRADWATCH_ON_CONFLICT": "protect"}], ids=str)
def test_fsdp_keeps_its_peak_memory(run, env):
    plain = json.loads(run("fsdp", ranks=2, record=None).outputs[0])
    job = run("fsdp", ranks=2, env=env)
    watched = json.loads(job.outputs[0])
    assert watched["loss"] == plain["loss"] and watched["peak"] <= 1.05 * plain["peak"]
    assert job.conflicts() == []
