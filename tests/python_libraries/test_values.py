"""Each program in values/ is a list of asserts. They hold on the real libraries, and the evaluator knows that they do.

For the evaluator, `assert X` becomes `if not X: <a fault>`, which is reported if X is false or unknown. One more fault
on the last line shows that the evaluator got there.
"""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

VALUES = Path(__file__).parent / "values"
PROGRAMS = sorted(path.name for path in VALUES.glob("*.py"))
ARGUMENTS = ["--depth", "3", "--amp"]
FAULT = "import torch; _y = torch.ones(2, requires_grad=True).exp(); _y += 1; _y.sum().backward()"


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_asserts_hold_on_the_real_libraries(name):
    subprocess.run([sys.executable, "-B", name, *ARGUMENTS], cwd=VALUES, check=True, timeout=300)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_evaluator_knows_that_they_hold(name, gradwatch, tmp_path):
    shutil.copytree(VALUES, tmp_path, dirs_exist_ok=True)
    statements = [
        f"if not ({ast.unparse(node.test)}): {FAULT}" if isinstance(node, ast.Assert) else ast.unparse(node)
        for node in ast.parse((VALUES / name).read_text()).body
    ]
    lines = "\n".join([*statements, FAULT]).splitlines()
    (tmp_path / name).write_text("\n".join(lines))
    answer = json.loads(gradwatch("check", "--format", "json", name, "--", *ARGUMENTS).stdout)
    assert [lines[finding["line"] - 1] for finding in answer["findings"]] == [FAULT]
