"""Installs gradwatch into fresh virtual environments, as a user would: the portable wheel, and from a Git URL."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

SYSTEM_PYTHON = "/usr/bin/python3"
# Optimising would double the time of a build that runs a few small programs.
QUICK = {"CMAKE_ARGS": "-DCMAKE_C_FLAGS_RELEASE=-O0"}
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|pthread|rt|util)\.so.*")


def run(*command, cwd=None, env=None, status=0):
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True, check=False
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def install(wheel):
    prefix = wheel.parent / "an environment"
    run(SYSTEM_PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", prefix)
    run(sys.executable, "-m", "pip", "--python", prefix / "bin/python", "install", "--no-index", wheel)
    return prefix


def site_packages(prefix):
    return next(prefix.glob("lib/python*/site-packages"))


@pytest.fixture(scope="module")
def wheel(source_dir, tmp_path_factory):
    """The script builds it from the sdist, and has auditwheel and twine pass it."""
    pytest.importorskip("auditwheel", reason="run scripts/setup --tests")
    folder = tmp_path_factory.mktemp("portable")
    run(source_dir / "scripts/package", "--host", folder, env=QUICK)
    assert len(list(folder.glob("gradwatch-*.tar.gz"))) == 1
    (built,) = folder.glob("gradwatch-*-py3-none-manylinux*.whl")
    return built


@pytest.fixture(scope="module")
def prefix(wheel):
    return install(wheel)


@pytest.fixture
def case(source_dir, tmp_path):
    """Fails with GW002 at line 27, on one rank and every version."""
    shutil.copy(source_dir / "tests/pytorch/cases/gan-step-before-backward/train.py", tmp_path)
    return tmp_path


def test_the_wheel_needs_nothing_of_the_system_but_glibc(prefix):
    files = [path for path in site_packages(prefix).rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    needed = {name for path in binaries for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", path).stdout)}
    carried = {path.name for path in binaries}
    assert "gradwatch" in carried and any(name.startswith("libglib") for name in needed)
    assert [name for name in needed - carried if not GLIBC.fullmatch(name)] == []


def test_the_wheel_has_every_file_of_the_package(wheel, source_dir):
    """The recorder's native part is compiled from these when a job first needs it."""
    folder = source_dir / "python"
    sources = [path for path in (folder / "gradwatch").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    names = {str(path.relative_to(folder)) for path in sources if not path.name.startswith(".")}
    assert names - set(zipfile.ZipFile(wheel).namelist()) == set()


def test_an_installed_wheel_checks_records_and_explains_a_case(prefix, old_pytorch, case):
    command = prefix / "bin/gradwatch"
    no_other_python = {"PATH": "/nonexistent", "XDG_CACHE_HOME": str(case / ".cache")}
    found = run(command, "check", "train.py", cwd=case, env=no_other_python, status=1).stdout
    assert re.search(r"train\.py:27:\d+: error: GW002", found)
    job = run(command, "run", "--", prefix / "bin/python", "train.py", cwd=case, status=1)
    assert job.stderr.index("modified by an inplace operation") < job.stderr.index("GW002")
    explanation = run(prefix / "bin/python", "-m", "gradwatch", "explain", cwd=case).stdout
    for part in ("GW002", "2.weight", "train.py:27", "confirmed"):
        assert part in explanation


def test_a_job_in_another_environment_gets_gradwatch_and_none_of_its_neighbours(prefix, tmp_path):
    (site_packages(prefix) / "neighbour.py").touch()
    program = "import importlib.util as u, gradwatch; print(gradwatch.watch.__name__, u.find_spec('neighbour'))"
    job = run(prefix / "bin/gradwatch", "run", "--no-trace", "--", sys.executable, "-c", program, cwd=tmp_path)
    assert job.stdout == "watch None\n"


def test_a_job_inherits_nothing_from_the_commands_python(prefix, tmp_path):
    probe = ["sh", "-c", 'grep SigIgn /proc/self/status; echo "${LC_CTYPE-unset}"']
    for locale in (["env", "-u", "LC_CTYPE", "-u", "LC_ALL", "LANG=C"], ["env", "-u", "LC_ALL", "LC_CTYPE=POSIX"]):
        under_run = run(*locale, prefix / "bin/gradwatch", "run", "--no-trace", "--", *probe, cwd=tmp_path)
        assert under_run.stdout == run(*locale, *probe).stdout


def test_pytest_finds_the_plugin_and_mypy_the_types(prefix, tmp_path):
    usage = run(sys.executable, "-m", "pytest", "--help", cwd=tmp_path, env={"PYTHONPATH": str(site_packages(prefix))})
    assert "--gradwatch" in usage.stdout
    (tmp_path / "use.py").write_text(
        "import gradwatch\n"
        "with gradwatch.watch(on_conflict='protect') as session:\n"
        "    rules: list[str] = [conflict.rule for conflict in session.conflicts]\n"
        "gradwatch.watch(on_conflict='mend')\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", prefix / "bin/python", "use.py"]
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-torch.*]\nfollow_imports = skip\n")
    assert re.findall(r"use\.py:(\d+): error", run(*mypy, cwd=tmp_path, status=1).stdout) == ["4"]


def test_an_install_from_git_needs_only_sqlite_and_jansson_and_has_the_c_headers(source_dir, tmp_path):
    """A file that is not committed cannot help. The hook's tests install with the analyzer, for C and for Python."""
    pytest.importorskip("scikit_build_core", reason="run scripts/setup --tests")
    for library in ("sqlite3", "jansson"):
        shutil.copy(run("pkg-config", "--variable=pcfiledir", library).stdout.strip() + f"/{library}.pc", tmp_path)
    source = f"git+{source_dir.as_uri()}" if (source_dir / ".git").exists() else source_dir
    options = ["--no-build-isolation", "--no-index", "--no-cache-dir", "--wheel-dir", tmp_path]
    run(sys.executable, "-m", "pip", "wheel", *options, source, env={**QUICK, "PKG_CONFIG_LIBDIR": str(tmp_path)})
    prefix = install(next(tmp_path.glob("*.whl")))

    run("cc", "-fsyntax-only", "-I", prefix / "include", source_dir / "examples/simclr_two_views/train.c")
    run(prefix / "bin/gradwatch", "run", "--", "false", cwd=tmp_path, status=1)
    assert "libglib2.0-dev" in run(prefix / "bin/gradwatch", "check", cwd=tmp_path, status=2).stderr
