"""The evaluator prints what real Python prints."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = sorted((Path(__file__).parent / "semantics").glob("*.py"))
OPERATORS = ["+", "-", "*", "//", "%", "/", "&", "|", "^", "<", ">=", "=="]


@pytest.fixture
def agree(build_dir):
    def compare(program):
        real = subprocess.run([sys.executable, "-B", program], capture_output=True, text=True, check=True)
        command = [build_dir / "tests/python_check/evaluate", build_dir / "libexec/gradwatch/gradwatch-flatten.so"]
        ours = subprocess.run([*command, program], capture_output=True, text=True, check=False)
        assert (ours.returncode, ours.stdout.splitlines()) == (0, real.stdout.splitlines()), ours.stderr

    return compare


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_language(agree, program):
    agree(program)


def test_random_arithmetic_and_slices(agree, tmp_path):
    draw = random.Random(1)
    lines = []
    for _ in range(400):
        a, b = draw.randint(-40, 40), draw.choice([-7, -2, -1, 1, 2, 3, 16])
        lines.append(f"print(({a}) {draw.choice(OPERATORS)} ({b}))")
        start, stop = (draw.choice(["", draw.randint(-8, 8)]) for _ in range(2))
        lines.append(f"print({draw.choice(['[0, 1, 2, 3, 4]', repr('aébcd'), '(1,)'])}[{start}:{stop}:{b}])")
        lines.append(f"print(list(range({a}, {draw.randint(-40, 40)}, {b})))")
    (tmp_path / "drawn.py").write_text("\n".join(lines), encoding="utf-8")
    agree(tmp_path / "drawn.py")


def test_packages_and_imports(agree, write, tmp_path):
    write(
        {
            "main.py": "import importlib\nimport pkg.inner.leaf as leaf\nfrom pkg import *\nfrom plain import part\n"
            "print(leaf.value, shown, list(registry), part.name, 'hidden' in globals(), __name__)\n"
            "print(importlib.import_module('pkg.inner.leaf') is leaf, leaf.__name__)\n"
            "try:\n    import pkg.absent\nexcept ImportError:\n    print('absent')\n",
            "pkg/__init__.py": "__all__ = ['shown', 'registry']\nregistry = {}\n"
            "shown = hidden = 1\nfrom . import inner\n",
            "pkg/inner/__init__.py": "from .leaf import value\n",
            "pkg/inner/leaf.py": "from .. import registry\nregistry['leaf'] = value = 7\n",
            "plain/part.py": "name = 'namespace'\n",
        }
    )
    agree(tmp_path / "main.py")
