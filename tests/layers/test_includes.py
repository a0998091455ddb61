"""The build enforces the table in cmake/Layers.cmake. These tests compile with the build's own commands."""

import functools
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

# A folder, a header that it may include, and one that it may not.
BORDERS = [
    ("support", "support/text.h", "rules/catalogue.h"),
    ("rules", "rules/catalogue.h", "rules/judge/judge.h"),
    ("rules/judge", "rules/catalogue.h", "db/recorder.h"),
    ("kernels/cpu", "kernels/backend.h", "runtime/tensor/tensor.h"),
    ("runtime/core", "db/recorder.h", "db/merge.h"),
    ("runtime/core", "kernels/backend.h", "runtime/distributed/exchange.h"),
    ("runtime/nn", "runtime/autograd/node.h", "runtime/distributed/exchange.h"),
    ("python/shim", "rules/judge/judge.h", "runtime/core/error.h"),
    ("analyzer/values", "analyzer/values/operation.h", "analyzer/training/sim.h"),
    ("analyzer/training", "analyzer/values/operation.h", "analyzer/c/machine.h"),
    ("analyzer/training", "rules/catalogue.h", "analyzer/python/entries/program.h"),
    ("analyzer/fixes", "analyzer/training/sim.h", "analyzer/c/machine.h"),
    ("analyzer/c/control", "analyzer/fixes/fixes.h", "analyzer/python/entries/program.h"),
    ("analyzer/python/entries", "analyzer/fixes/fixes.h", "analyzer/c/machine.h"),
    ("cli", "db/merge.h", "analyzer/c/machine.h"),
]


@pytest.fixture(scope="module")
def commands(source_dir, build_dir):
    """For each source of the product, the compiler and its flags."""
    database = build_dir / "compile_commands.json"
    if not database.exists():
        pytest.skip("the build has no compile_commands.json")
    found = {}
    for entry in json.loads(database.read_text()):
        source, words = Path(entry["file"]).resolve(), shlex.split(entry["command"])
        made_in = (Path(entry["directory"]) / words[words.index("-o") + 1]).resolve().relative_to(build_dir.resolve())
        if made_in.parts[0] not in ("tests", "examples") and not source.is_relative_to(build_dir.resolve()):
            found[source.relative_to(source_dir)] = words[: words.index("-o")]
    return found


def include_folders(command):
    return [Path(word[2:]).resolve() for word in command if word.startswith("-I")]


@pytest.mark.parametrize(("folder", "allowed", "forbidden"), BORDERS)
def test_only_an_allowed_include_compiles(commands, source_dir, tmp_path, folder, allowed, forbidden):
    command = next((command for source, command in commands.items() if source.parent == Path(folder)), None)
    if not command:
        pytest.skip(f"{folder} is not built")

    def compile_with(header):
        assert (source_dir / header).exists()
        (tmp_path / "probe.c").write_text(f'#include "{header}"\nextern int probe;\n')
        words = [*command, "-fsyntax-only", "probe.c"]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)

    accepted, refused = compile_with(allowed), compile_with(forbidden)
    assert accepted.returncode == 0, accepted.stderr
    assert refused.returncode != 0
    assert re.search(rf"probe\.c:1:\d+: fatal error: '?{re.escape(forbidden)}", refused.stderr), refused.stderr


def test_each_source_is_given_one_layer_and_not_the_root(commands, source_dir, build_dir):
    assert commands
    for source, command in commands.items():
        folders = include_folders(command)
        assert [folder.parent for folder in folders].count(build_dir.resolve() / "layers") == 1, source
        assert source_dir not in folders, source


def test_no_file_reaches_round_the_table(commands, source_dir, build_dir):
    """The compiler also looks beside the including file, and holds a header only to its includer's layer."""
    layers = build_dir.resolve() / "layers"
    files = [(source, it) for source in commands for it in include_folders(commands[source]) if it.parent == layers]
    for layer in layers.iterdir():
        files += [(link.relative_to(layer), layer) for link in layer.rglob("*") if link.is_symlink()]
    assert len(files) > len(commands)

    @functools.cache
    def included_by(path):
        names = INCLUDE.findall((source_dir / path).read_text())
        assert not [name for name in names if ".." in name or name.startswith("/")], path
        found = (next((it for it in (path.parent / name, name) if (source_dir / it).is_file()), None) for name in names)
        return [header for header in found if header]

    strays = [
        f"{layer.name}: {path} includes {header}"
        for path, layer in files
        for header in included_by(path)
        if not (layer / header).exists()
    ]
    assert strays == []
