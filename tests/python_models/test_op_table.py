"""ops.json is what probing the two versions of PyTorch gives today."""

import subprocess
import sys


def test_the_table_is_not_stale(source_dir, pytorch_pythons):
    folder = source_dir / "analyzer" / "python" / "ops"
    command = [sys.executable, "-B", folder / "generate.py", *pytorch_pythons.values()]
    fresh = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert fresh.splitlines() == (folder / "ops.json").read_text().splitlines(), "run generate.py again"
