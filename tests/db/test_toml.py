"""Our TOML reader, against Python's."""

import json
import random
import subprocess

import pytest

tomllib = pytest.importorskip("tomllib")

DOCUMENT = (
    r'''
# [tool.gradwatch] in a comment
title = "a \"b\" \u00e9 \U0001F600 # c"
"quoted.key" = 'C:\path'
numbers = [1, -2_000, 0x1f, 0o17, 0b11, +1.5, 2e-3,  # more
  [true, false], ]
[project]
readme = """
[tool.gradwatch]
joined \
   here ""quoted"""""
when = 1979-05-27 07:32:00Z
[[tool.mypy.overrides]]
module = "a"
[[tool.mypy.overrides]]
module = 'b'
[ tool . gradwatch ]
ignore = ["GW005"]
effects.run = { like = "gw_forward", arguments = ["model", "x"], a.b = {} }
'''
    + "raw = '''\nit's \\n'''\n"
)


@pytest.fixture
def parse(build_dir):
    def run(documents):
        text = "".join(f"{document}\0" for document in documents).encode()
        output = subprocess.check_output([build_dir / "tests" / "db" / "toml_to_json"], input=text)
        return [json.loads(line) for line in output.splitlines()]

    return run


def without_date(document):
    for table in (document, *document.values()):
        if isinstance(table, dict):
            table.pop("when", None)
    return document


def test_every_kind_of_value_reads_as_in_python(parse, source_dir):
    documents = [DOCUMENT, DOCUMENT.replace("\n", "\r\n"), (source_dir / "pyproject.toml").read_text()]
    assert [without_date(it) for it in parse(documents)] == [without_date(tomllib.loads(it)) for it in documents]


def test_an_error_has_its_line(parse):
    broken = ["a = 1\nb = GW005", 'a = 1\nb = "open\n', "a = 1\na = 2", "\n[tool", "\na = [1 2]", "\na = " + "[" * 9999]
    assert parse(broken) == [2] * len(broken)


def test_mutated_documents_never_crash_and_valid_ones_agree(parse):
    generator = random.Random(5)
    base = DOCUMENT.replace("when = 1979-05-27 07:32:00Z\n", "")
    documents = []
    for _ in range(3000):
        at = generator.randrange(len(base))
        documents.append(
            base[:at] + generator.choice(["", *"\"'\\[]{}.,=#\n 1é"]) + base[at + generator.randrange(3) :]
        )
    compared = 0
    for document, ours in zip(documents, parse(documents), strict=True):
        try:
            expected = tomllib.loads(document)
        except tomllib.TOMLDecodeError:
            continue
        assert ours == expected, document
        compared += 1
    assert compared > 500
