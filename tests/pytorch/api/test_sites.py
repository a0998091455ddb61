"""Sites name the user's own line, wherever the user's code lives."""

import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
OPEN = "License-Expression: MIT\n"

on_old = pytest.mark.parametrize("pytorch", ["old"], indirect=True)
on_current = pytest.mark.parametrize("pytorch", ["current"], indirect=True)


def install(folder, package, metadata, files=()):
    """Writes what pip would keep of a distribution."""
    info = folder / f"some_{package}-1.0.dist-info"
    info.mkdir(parents=True)
    contents = {"METADATA": f"Metadata-Version: 2.4\nName: some-{package}\n{metadata}", "RECORD": f"{package}.py,,\n"}
    for name, text in {**contents, **dict(files)}.items():
        (info / name).write_text(text)


def places(job, *roles):
    return {tuple(f"{Path(row[f'{r}_file']).name}:{row[f'{r}_line']}" for r in roles) for row in job.conflicts()}


FROM_GIT = {"direct_url.json": json.dumps({"url": "file:///src", "vcs_info": {"vcs": "git"}})}
INSTALLS = {
    "no distribution": ("ourteam", None, {}, {}, True),
    "a private index": ("ourteam", "", {}, {}, True),
    "a closed licence": ("ourteam", "License: Proprietary\nLicense-File: LICENSE\n", {}, {}, True),
    "from git": ("ourteam", OPEN, FROM_GIT, {}, True),
    "named": ("ourteam", OPEN, {}, {"GRADWATCH_OWN_PACKAGES": "other,ourteam"}, True),
    "published": ("layers", OPEN, {}, {}, False),
    "from conda": ("layers", OPEN, {**FROM_GIT, "INSTALLER": "conda\n"}, {}, False),
    "a known library from git": ("timm", OPEN, FROM_GIT, {}, False),
}


@on_old
@pytest.mark.parametrize("case", INSTALLS)
def test_installed_training_code_is_the_users_and_a_library_is_not(train, write_program, line_of, tmp_path, case):
    package, metadata, files, variables, is_own = INSTALLS[case]
    module = write_program("", f"site-packages/{package}.py")
    if metadata is not None:
        install(module.parent, package, metadata, files)
    program = write_program(
        f"sys.path.append({str(module.parent)!r})\nimport {package}\n{package}.spoil(make())  # call"
    )
    job = train(program, env=variables)
    expected = [f"{package}.py:{line_of(module, marker)}" for marker in ("write", "backward")]
    assert places(job, "write", "backward") == {
        tuple(expected if is_own else [f"program.py:{line_of(program, 'call')}"] * 2)
    }


@on_old
def test_the_package_that_the_job_runs_is_the_users(train, write_program, line_of, tmp_path):
    module = write_program("spoil(make())", "site-packages/published.py")
    install(module.parent, "published", OPEN)
    launch = (
        f"import runpy\nsys.path.append({str(module.parent)!r})\nrunpy.run_module('published', None, '__main__', True)"
    )
    assert places(train(write_program(launch)), "write") == {(f"published.py:{line_of(module, 'write')}",)}


@pytest.mark.parametrize("record", ["cheap", "full"])
def test_under_a_trainer_library_the_forward_is_the_users_own_call(train, line_of, tmp_path, record):
    install(tmp_path / "site-packages", "trainer_library", OPEN)
    (tmp_path / "site-packages/trainer_library.py").write_text("def fit(task):\n    task().backward()\n")
    program = PROGRAMS / "under_a_trainer.py"
    job = train(program, tmp_path / "site-packages", record=record)
    roles = "forward", "write", "backward"
    assert places(job, *roles) == {tuple(f"{program.name}:{line_of(program, role)}" for role in roles)}


@on_current
def test_lines_under_the_real_lightning_and_trainer(train, line_of):
    program = PROGRAMS / "under_real_trainers.py"
    job = train(program)
    assert job.statuses == [0], job.stderr
    roles = "forward", "write", "backward"
    assert places(job, *roles) == {
        tuple(f"{program.name}:{line_of(program, f'{trainer} {role}')}" for role in roles)
        for trainer in ("lightning", "transformers")
    }


@on_current
def test_notebook_cells_are_named_quoted_and_explained_later(script, gradwatch, tmp_path):
    body = """
        from IPython.core.interactiveshell import InteractiveShell

        shell = InteractiveShell.instance(user_ns={"torch": torch, "gradwatch": gradwatch, "net": make()})
        fault = "y = net.eval()(torch.randn(8, 4))\\nnet.train()(torch.randn(8, 4))\\ny.sum().backward()"
        for cell in ("session = gradwatch.watch()", *[fault] * 8, "session.close()"):
            shell.run_cell(cell, store_history=True).raise_error()
    """
    job = script(body, env={"IPYTHONDIR": str(tmp_path / "ipython")})
    assert places(job, "write", "backward") == {(f"In[{cell}]:2", f"In[{cell}]:3") for cell in range(2, 10)}
    for text in (job.stderr, gradwatch("explain", cwd=job.folder).stdout):
        assert "In[2]:2  net.train()(torch.randn(8, 4))" in text
