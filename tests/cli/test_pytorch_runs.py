"""The command around real PyTorch jobs."""

import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from pages import NEEDS_RANKS, python_programs

PYTHON = "/usr/bin/python3"


@pytest.fixture(scope="module", autouse=True)
def _needs_pytorch():
    found = f"{PYTHON} -c 'import importlib.util as it, sys; sys.exit(not it.find_spec(\"torch\"))'"
    if subprocess.run(found, shell=True, check=False).returncode:
        pytest.skip("Debian's PyTorch is not installed")


@pytest.fixture
def run_program(gradwatch, tmp_path):
    """Each rank is a host with a `gradwatch run` of its own. Returns what `explain` then says."""

    def run(program, world_size=1):
        (tmp_path / "train.py").write_text(program)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1])}
        # The user's own cache keeps the recorder's native part, which takes long to build.
        shared = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", ""), "GLOO_SOCKET_IFNAME": "lo", **meeting}

        def run_rank(rank):
            env = {**shared, "RANK": str(rank), "WORLD_SIZE": str(world_size)}
            return gradwatch("run", "--", PYTHON, "train.py", env=env)

        with ThreadPoolExecutor(world_size) as pool:
            list(pool.map(run_rank, range(world_size)))
        return json.loads(gradwatch("explain", "--format", "json").stdout)

    return run


def test_a_predicted_conflict_is_confirmed_beside_the_jobs_own_error(run_program, gradwatch):
    explained = run_program(python_programs(gradwatch, "GW002")[0])
    (conflict,) = explained["diagnoses"]
    assert (conflict["rule"], conflict["status"], conflict["fixes"][0]["checked"]) == ("GW002", "confirmed", True)
    assert "modified by an inplace operation" in explained["errors"][0]["text"]


@pytest.mark.parametrize("code", ["GW008", "GW009", "GW010"])
def test_the_examples_that_only_a_run_can_judge(code, run_program, gradwatch):
    example, fix = python_programs(gradwatch, code)
    world_size = 2 if code in NEEDS_RANKS else 1
    assert [it["rule"] for it in run_program(example, world_size)["diagnoses"]] == [code]
    assert run_program(fix, world_size)["outcome"] == "clean"


def test_a_script_that_is_edited_while_it_runs_is_quoted_as_it_ran_or_noted(run_program, gradwatch):
    edit = "text = open(__file__).read()\nopen(__file__, 'w').write('# one\\n# two\\n' + text)\n"
    explained = run_program(edit + python_programs(gradwatch, "GW003")[0])
    assert explained["changed_sources"][0]["since_run"]
    assert "y += 1" in explained["diagnoses"][0]["write"]["text"] or "may not be" in gradwatch("explain").stdout
