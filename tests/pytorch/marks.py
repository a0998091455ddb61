"""The lines that a test program marks with a comment: `# saved`, `# written`, `# needed`."""

import ast
from pathlib import Path


def marked_lines(program, function_name):
    source = (Path(__file__).parent / "programs" / program).read_text()
    function = next(node for node in ast.parse(source).body if getattr(node, "name", None) == function_name)
    lines = list(enumerate(source.splitlines(), 1))[function.lineno : function.end_lineno]
    return {text.rpartition("  # ")[2]: number for number, text in lines if "  # " in text}
