"""What each release stored still opens, and what was built against it still runs. record.py makes the fixtures."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "cli"))
from building import PROGRAMS, is_sanitized  # noqa: E402 - it is in the folder that the line above adds

RELEASES = sorted(path.parent for path in HERE.glob("*/expected.json.gz"))
# Sentences may get better, and these depend on what lies on this machine.
MAY_DIFFER = {"action", "cost", "consequence", "changed_sources", "fixes"}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def unpack(release, tmp_path):
    def unpack_file(name, to=None):
        path = tmp_path / (to or name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.decompress((release / f"{name}.gz").read_bytes()))
        return path

    return unpack_file


@pytest.fixture
def expected(release):
    return json.loads(gzip.decompress((release / "expected.json.gz").read_bytes()).replace(b"FAKE-KEY", b"***"))


@pytest.fixture
def compile_c(build_dir, tmp_path):
    def compile_program(source, include):
        (library,) = build_dir.glob("lib*/libgradwatch.so.0")
        sanitizers = ["-fsanitize=address,undefined", PROGRAMS / "no_leak_check.c"] if is_sanitized(build_dir) else []
        command = ["cc", *sanitizers, f"-I{include}", source, library, f"-Wl,-rpath,{library.parent}", "-o", "program"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / "program"

    return compile_program


def reduced_to(old, new):
    """`new`, without the keys that `old` lacks, and with the old value where that may differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: old[key] if key in MAY_DIFFER else reduced_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [reduced_to(*pair) for pair in zip(old, new, strict=True)]
    return new


def assert_same_answers(gradwatch, answers):
    explained = json.loads(gradwatch("explain", "--format", "json").stdout)
    old = answers.pop("explain")
    assert old["diagnoses"]
    assert reduced_to(old, explained) == old
    assert {fix["id"] for fix in old["diagnoses"][0]["fixes"]} <= {
        fix["id"] for fix in explained["diagnoses"][0]["fixes"]
    }
    for view, old_rows in answers.items():
        columns = ", ".join(old_rows[0]) if old_rows else "*"
        new_rows = json.loads(gradwatch("query", "--format", "json", f"SELECT {columns} FROM {view}").stdout)
        assert sorted(map(json.dumps, new_rows)) == sorted(map(json.dumps, old_rows)), view


def test_a_database_gives_the_same_answers_without_its_secrets(unpack, expected, gradwatch):
    database = unpack("gradwatch.db")
    subprocess.run(["sqlite3", database, "CREATE VIEW mine AS SELECT count(*) AS n FROM conflicts"], check=True)
    conflicts = len(expected["database"]["conflicts"])
    assert_same_answers(gradwatch, expected["database"])
    assert json.loads(gradwatch("query", "--format", "json", "SELECT n FROM mine").stdout) == [{"n": conflicts}]
    assert gradwatch("report", "-o", "report.html").returncode == 0
    assert b"FAKE-KEY" not in database.read_bytes()
    gradwatch("merge", "--db", "new.db")
    schema = "SELECT sql FROM sqlite_master WHERE name <> 'mine' ORDER BY name"
    assert gradwatch("query", schema).stdout == gradwatch("query", "--db", "new.db", schema).stdout


def test_a_database_that_cannot_be_migrated_in_place_is_still_read(unpack, expected, gradwatch):
    database = unpack("gradwatch.db")
    before = database.read_bytes()
    with subprocess.Popen(["sqlite3", database], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
        print("BEGIN; SELECT count(*) FROM runs;", file=reader.stdin, flush=True)
        reader.stdout.readline()
        assert_same_answers(gradwatch, {"explain": expected["database"]["explain"]})
    assert database.read_bytes() == before


def test_a_database_merges_into_a_new_one_and_stays_as_it_is(unpack, expected, gradwatch):
    source = unpack("gradwatch.db", to="old.db")
    before = source.read_bytes()
    assert gradwatch("merge", source).returncode == 0
    merged = json.loads(gradwatch("query", "--format", "json", "SELECT * FROM writes").stdout)
    assert (len(merged), source.read_bytes()) == (len(expected["database"]["writes"]), before)


def test_an_unmerged_trace_gives_the_same_answers(unpack, expected, gradwatch):
    unpack("rank.db", to="gradwatch.db.ranks/unmerged@1-1.db")
    assert_same_answers(gradwatch, expected["rank"])


def test_settings_give_the_same_findings(release, expected, gradwatch, tmp_path):
    project = shutil.copytree(release / "project", tmp_path / "project")
    result = gradwatch("check", "--format", "json", cwd=project)
    assert result.returncode == 1
    assert [it["rule"] for it in expected["check"]["findings"]] == ["GW001"]
    assert (
        reduced_to(expected["check"], json.loads(result.stdout.replace(str(tmp_path), "/tmp/project")))
        == expected["check"]
    )


def test_a_program_built_on_the_old_headers_resumes_from_the_old_checkpoint(
    release, unpack, expected, compile_c, gradwatch, tmp_path
):
    for packed in (*release.glob("*.bin.gz"), release / "gradwatch.h.gz"):
        unpack(packed.stem)
    result = gradwatch(
        "run", "--device", "cpu", "--", compile_c(shutil.copy(release / "train.c", tmp_path), tmp_path), "resume"
    )
    assert result.returncode == 1
    printed, before = ([float(word) for word in text.split()] for text in (result.stdout, expected["resumed"]))
    assert printed == pytest.approx(before, rel=1e-5)
    old_write = expected["rank"]["explain"]["diagnoses"][0]["write"]
    new_write = json.loads(gradwatch("explain", "--format", "json").stdout)["diagnoses"][0]["write"]
    assert (new_write["line"], new_write["text"]) == (old_write["line"], old_write["text"])


def interface_probe(header):
    """A program that declares and links each function again, and prints each constant and each field's place."""
    functions = re.findall(r"^GW_API ([^;]*?(\w+)\([^;]*;)", header, re.MULTILINE)
    constants = re.findall(r"(?:[{,]\s*)(GW_\w+)", " ".join(re.findall(r"enum \{.*?\}", header, re.DOTALL)))
    fields = [
        (name, field)
        for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", header, re.DOTALL)
        for field in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body)
    ]
    assert (len(functions) > 200, len(constants) > 15, len(fields) > 60) == (True, True, True)
    printed = [*constants, "sizeof(gw_shape)", "sizeof(gw_call_site)"]
    printed += [f"offsetof({name}, {field}) * 1000 + sizeof((({name} *)0)->{field})" for name, field in fields]
    return "\n".join(
        [
            "#define GW_NO_CALL_SITES\n#include <gradwatch.h>\n#include <stdio.h>",
            *(declaration for declaration, _ in functions),
            "void *linked[] = {" + ", ".join(f"(void *){name}" for _, name in functions) + "};",
            "int main(void) {",
            *(f'printf("{it} %ld\\n", (long)({it}));' for it in printed),
            "}",
        ]
    )


def test_every_function_constant_and_field_is_as_an_old_binary_expects(unpack, compile_c, build_dir, tmp_path):
    probe = tmp_path / "probe.c"
    probe.write_text(interface_probe(unpack("gradwatch.h").read_text()))
    old, new = (subprocess.check_output([compile_c(probe, it)], text=True) for it in (tmp_path, build_dir / "include"))
    assert new.splitlines() == old.splitlines()
