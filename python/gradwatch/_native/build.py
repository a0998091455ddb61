"""Builds the write log for this Python and this PyTorch, once, and keeps it in the user's cache.

All the processes that need the same build take one file lock, so the first compiles and the others wait. A build is
tried in a child process before it is kept, because a mismatch with PyTorch's own build would crash the job. A failure
stands for an hour, so that the other ranks do not each spend a minute on it, and a full disk is not held against it.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from .._internals import VERSION
from .._startup import say

_SOURCES = Path(__file__).parent
_TORCH = Path(torch.__file__).parent
_MODULE = "gradwatch_write_log"
_LONGEST_SECONDS = 1200
_SECONDS_OF_A_FAILURE = 3600


class Unavailable(Exception):
    """Says why there is no write log, in words for the user."""


def _cache_folder() -> Path:
    chosen = os.environ.get("GRADWATCH_CACHE_DIR")
    if chosen:
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "gradwatch", "write-log").absolute()


def _writable_folder() -> Path:
    """Containers often have a home that cannot be written. Code is loaded from here, so it must be the user's own."""
    with contextlib.suppress(OSError):
        _cache_folder().mkdir(parents=True, exist_ok=True)
        if os.access(_cache_folder(), os.W_OK):
            return _cache_folder()
    folder = Path(tempfile.gettempdir(), f"gradwatch-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise Unavailable(f"{_cache_folder()} cannot be written; set GRADWATCH_CACHE_DIR")
    return folder


def _file_name() -> str:
    """It names no path, so a build can be copied to machines that have the same PyTorch and no compiler."""
    digest = hashlib.sha256(repr((torch.version.git_version, torch._C._GLIBCXX_USE_CXX11_ABI)).encode())
    digest.update(str(os.path.getsize(torch._C.__file__)).encode())
    for source in sorted([*_SOURCES.glob("*.h"), *_SOURCES.glob("*.cpp")]):
        digest.update(source.read_bytes())
    return f"torch-{torch.__version__}-{sysconfig.get_config_var('SOABI')}-{digest.hexdigest()[:16]}.so"


def _compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    for command in [chosen] if chosen else [["g++"], ["c++"], ["clang++"]]:
        if shutil.which(command[0]):
            return command
    raise Unavailable(f"the C++ compiler {chosen[0]} was not found" if chosen else "there is no C++ compiler")


def _include_folders() -> list[Path]:
    """Wheels keep the headers inside the package, conda in its prefix, and Debian in /usr/include."""
    folders = [_TORCH / "include", Path(sys.prefix, "include"), Path(sys.base_prefix, "include")]
    folders = [folder for folder in folders if (folder / "torch/csrc/autograd/engine.h").exists()][:1]
    if not folders:
        raise Unavailable("PyTorch's C++ headers are missing (on Debian: apt install libtorch-dev pybind11-dev)")
    python = Path(sysconfig.get_path("include"))
    if not (python / "Python.h").exists():
        raise Unavailable("Python's headers are missing (on Debian: apt install python3-dev)")
    folders += [folders[0] / "torch/csrc/api/include", python, _TORCH.parent / "pybind11/include"]
    return [folder for folder in folders if folder.is_dir() and folder != Path("/usr/include")]


def _loaded_libraries() -> list[str]:
    """The very files that this process runs, wherever its distribution put them."""
    names = ("libc10.so", "libtorch_cpu.so", "libtorch_python.so")
    with open("/proc/self/maps") as maps:
        paths = {line.rstrip("\n").split(None, 5)[-1] for line in maps}
    return sorted(path for path in paths if os.path.basename(path).startswith(names))


def _command(output: Path) -> list[str]:
    return [
        *_compiler(),
        "-std=c++20" if VERSION >= (2, 10) else "-std=c++17",
        *("-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-plt", "-w"),
        "-DNDEBUG",  # as in PyTorch's own build, whose structs it changes
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}",
        f"-DGW_TORCH_VERSION={100 * VERSION[0] + VERSION[1]}",
        *(f"-isystem{folder}" for folder in _include_folders()),
        str(_SOURCES / "module.cpp"),
        *_loaded_libraries(),
        *("-o", str(output)),
    ]


def _run(command: list[str], failure: Path, what: str) -> None:
    """The trial gets our import path, but no `sitecustomize`: a recorder of its own would wait for our lock."""
    path = [*filter(None, sys.path), str(_TORCH.parent)]
    environment = {**os.environ, "GRADWATCH_TRIAL_PATH": os.pathsep.join(path)}
    try:
        result = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_LONGEST_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{what}: it took too long") from None
    if result.returncode:
        failure.write_bytes(shlex.join(command).encode() + b"\n" + result.stdout + result.stderr)
        raise Unavailable(f"{what} (see {failure})")


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Without locks, as on some network file systems, each process builds its own, and the last one stays."""
    with open(path, "a") as file:
        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _build(library: Path, retries: bool) -> None:
    failure = library.with_suffix(".failed")
    with _locked(library.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        if library.exists():
            return
        built = Path(scratch, library.name)
        command = _command(built)
        if not retries and failure.exists() and time.time() - failure.stat().st_mtime < _SECONDS_OF_A_FAILURE:
            raise Unavailable(f"it could not be built (see {failure})")
        if os.isatty(2):
            say(f"gradwatch: building the write log for PyTorch {torch.__version__}. This is done once.")
        _run(command, failure, "it could not be built")
        _run([sys.executable, "-I", str(_SOURCES / "trial.py"), str(built)], failure, "it failed its trial")
        built.replace(library)
        failure.unlink(missing_ok=True)


def find_or_build(retries: bool = False) -> Path:
    library = _cache_folder() / _file_name()
    try:
        if not library.exists():
            library = _writable_folder() / library.name
            _build(library, retries)
    except OSError as error:
        raise Unavailable(f"it could not be built ({error})") from None
    return library


@functools.cache
def load() -> Any:
    """Raises `Unavailable`."""
    library = find_or_build()
    spec = importlib.util.spec_from_file_location(_MODULE, library)
    assert spec is not None and spec.loader is not None
    try:
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except ImportError as error:
        raise Unavailable(f"it could not be loaded ({error}); delete {library}") from None
    return module


def main() -> int:
    try:
        print(f"The write log for PyTorch {torch.__version__} is ready: {find_or_build(retries=True)}")
    except Unavailable as reason:
        say(f"gradwatch: the write log is not available: {reason}")
        return 2
    return 0
