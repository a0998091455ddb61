"""Packs a build and its GPU tests for a host that has only Python, a C library and NVIDIA's libraries.

The archive is laid out like a checkout, with the build in build/ and third parties' files in vendor/.
"""

import argparse
import importlib.metadata
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import device_tests

SOURCE_DIR = Path(__file__).resolve().parents[2]
TOP_FOLDER = "gradwatch-gpu"

RECORDER = ["tests/pytorch/cases", "tests/pytorch/ranks/cases", "tests/pytorch/on_device.py", "tests/bench/pytorch"]
BUILT_FOLDERS = ["bin", "lib", "examples", "tests/bench/gpu", "tests/cuda", "tests/kernels"]
HOST_LIBRARY = re.compile(r"lib(c|m|mvec|dl|rt|pthread|stdc\+\+|gcc_s|cuda\w*|cublas\w*|cudnn\w*|nccl)\.so")
MPI_PLUGIN_FOR_OTHER_SYSTEMS = re.compile("ucx|ofi|psm|openib|romio|flux|libompi")
PYTEST_PACKAGES = ["pytest", "pluggy", "iniconfig", "packaging", "pygments"]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def is_binary(path):
    if not path.is_file() or "CMakeFiles" in path.parts:
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    else:
        shutil.copy2(source, target)


def libraries_of(binary):
    return {name: Path(path) for name, path in re.findall(r"(\S+) => (/.*) \(0x", output_of("ldd", binary))}


def add_build(build_dir, root):
    """Returns the binaries, where they came from."""
    suites = device_tests.load(SOURCE_DIR, build_dir)
    areas = {f"tests/{suite.folder.name}" for suite in suites}
    binaries = {
        path for folder in {*BUILT_FOLDERS, *areas} for path in (build_dir / folder).rglob("*") if is_binary(path)
    }
    for binary in binaries:
        copy(binary, root / "build" / binary.relative_to(build_dir))
    for folder in {
        "tests/cuda",
        "tests/bench/gpu",
        "tests/conftest.py",
        "examples",
        "scripts/test-gpu",
        *areas,
        *RECORDER,
    }:
        copy(SOURCE_DIR / folder, root / folder)
    (root / "pytest.ini").touch()  # pytest looks for conftest.py as far up as this
    (root / "build" / device_tests.BUNDLED_LIST).write_text(device_tests.portable_list(SOURCE_DIR, build_dir))
    return binaries


def add_open_mpi(vendor):
    """Its files keep their absolute paths below vendor/, which OPAL_DESTDIR and PMIX_DESTDIR then point at."""
    if not shutil.which("orterun"):
        raise SystemExit("the bundle needs Open MPI 4: install openmpi-bin")
    paths = dict(re.findall(r"^path:(\w+):(.*)$", output_of("ompi_info", "--path", "all", "--parsable"), re.MULTILINE))
    plugins = [
        path for path in Path(paths["pkglibdir"]).glob("*.so") if not MPI_PLUGIN_FOR_OTHER_SYSTEMS.search(path.name)
    ]
    folders = [Path(paths["pkgdatadir"])]
    for plugin in [path for path in plugins if path.name.startswith("mca_pmix_ext")]:
        pmix = next(path for name, path in libraries_of(plugin).items() if name.startswith("libpmix.")).resolve().parent
        plugins += (pmix / "pmix").glob("*.so")
        folders += pmix.parent.glob("share/pmix")
    for path in [*plugins, *folders]:
        copy(path, vendor / path.relative_to("/"))
    launcher = Path(shutil.which("orterun"))
    copy(launcher, vendor / "bin/mpirun")
    return {launcher, *plugins}


def add_libraries(binaries, build_dir, vendor):
    needed = {name: path for binary in binaries for name, path in libraries_of(binary).items()}
    for name, path in needed.items():
        if not HOST_LIBRARY.match(name) and not path.is_relative_to(build_dir):
            copy(path, vendor / "lib" / name)


def add_pytest(vendor):
    for package in PYTEST_PACKAGES:
        for file in importlib.metadata.files(package):
            if ".." not in file.parts and file.suffix != ".pyc":
                copy(Path(file.locate()), vendor / "python" / file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=lambda path: Path(path).resolve())
    parser.add_argument("archive", type=Path)
    options = parser.parse_args()
    if not (options.build_dir / "lib/gradwatch/libgradwatch_cuda.so").exists():
        raise SystemExit(f"{options.build_dir} has no CUDA back end: install the CUDA toolkit, cuDNN 9 and NCCL 2")

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        binaries = add_build(options.build_dir, root) | add_open_mpi(root / "vendor")
        add_libraries(binaries, options.build_dir, root / "vendor")
        add_pytest(root / "vendor")
        root.chmod(0o755)
        with tarfile.open(options.archive, "w:gz", compresslevel=1) as archive:
            archive.add(root, TOP_FOLDER)
    print(f"{options.archive}: {options.archive.stat().st_size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
