"""Which files are read with which flags, and which findings are reported."""

import codecs
import json

import pytest
from programs import BROKEN, BUGGY, CLEAN, FINDING, HEADER, MAIN, SECOND_FORWARD, STEP, SWITCHED, inside


def test_exactly_the_given_paths_are_read(check, write):
    write({**BUGGY, "broken.c": BROKEN})
    assert check("step.c", "main.c", "./step.c").found == [FINDING]
    assert check("main.c").report["files_analysed"] == 1


def test_a_folder_is_searched_but_for_hidden_and_generated_ones(check, write):
    skipped = {".hidden/a.c": BROKEN, "out/CMakeFiles/b.c": BROKEN, "env/pyvenv.cfg": "", "env/c.c": BROKEN}
    write({**inside("deep/down", BUGGY), **skipped})
    result = check()
    assert (result.found, result.omitted) == ([FINDING], [])


def test_an_included_c_file_need_not_compile_alone(check, write):
    write({"step.h": HEADER, "main.c": MAIN + '#include "step.c"\n', "step.c": STEP.replace('#include "step.h"', "")})
    result = check()
    assert (result.found, result.omitted) == ([FINDING], [])


def test_the_projects_include_folder_needs_no_flag(check, write):
    write({"include/step.h": HEADER, "src/main.c": MAIN, "src/step.c": STEP})
    assert check("src").found == [FINDING]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.c"], "absent.c: No such file"),
        (["notes.txt"], "reads only Python and C"),
        (["empty"], "no Python or C files"),
        (["--format", "xml"], "text, json or sarif"),
        (["--select", "GW999"], "no rule 'GW999'"),
        (["--fix", "--diff"], "does not go with"),
        (["-p", "empty"], "CMAKE_EXPORT_COMPILE_COMMANDS"),
        (["--config", "absent.json"], "absent.json"),
        (["--torch", "1.12"], "no version of PyTorch from 1.13 on"),
        (["--torch", "latest"], "no version of PyTorch"),
        (["--frobnicate"], "unknown option"),
    ],
)
def test_a_bad_command_line_is_explained(gradwatch, write, arguments, message):
    write({**CLEAN, "notes.txt": "", "empty/readme": ""})
    result = gradwatch("check", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_flags_follow_a_double_dash(check, write):
    write({**SWITCHED, "flags.txt": "-D BUG=1"})
    assert check("--", "-DBUG=0").found == []
    assert check(".", "--", "-Wp,-DBUG=1").found == [FINDING]
    assert check("--", "@flags.txt").found == [FINDING]


GCC_ONLY = "-fno-tree-loop-distribute-patterns -Wlogical-op -Werror -mindirect-branch=thunk -march=nano-x2 -mavx9000"


def test_compile_commands_give_each_file_its_flags_even_gccs(check, write, tmp_path):
    build = str(tmp_path / "out")
    commands = [
        {"directory": build, "file": "../step.c", "command": f"gcc {GCC_ONLY} -I'../my headers' -DBUG=1 -c ../step.c"},
        {"directory": build, "file": "../main.c", "arguments": ["gcc", "-I", "../my headers", "-MD", "-MF", "main.d"]},
        {"directory": build, "file": "../kernel.cu", "command": "nvcc -c ../kernel.cu"},
    ]
    write({**SWITCHED, "not_built.c": BROKEN, "out/compile_commands.json": commands})
    write({"my headers/step.h": HEADER})
    (tmp_path / "step.h").unlink()
    result = check("-p", "out")
    assert (result.found, result.omitted) == ([FINDING], [])
    assert not list(tmp_path.rglob("*.d"))


def test_options_are_followed_when_gradwatch_is_a_system_header(check, write, build_dir):
    options = "gw_ddp_options options = gw_ddp_defaults();\noptions.broadcast_buffers = BUG;\nreturn gw_ddp("
    write({**BUGGY, "main.c": MAIN.replace("return gw_ddp(", options).replace(")), NULL)", ")), &options)")})
    for bug in (0, 1):
        assert len(check("--", "-isystem", build_dir / "include", f"-DBUG={bug}").found) == bug


def test_openmp_and_other_headers_of_the_compiler_need_no_further_package(check, write):
    headers = "#include <omp.h>\n#include <stdatomic.h>\n"
    parallel = "void f(atomic_int *n) {\n#pragma omp parallel\natomic_fetch_add(n, omp_get_thread_num());\n}\n"
    write({**BUGGY, "step.c": STEP + headers + parallel})
    result = check("--", "-fopenmp")
    assert (result.found, result.omitted) == ([FINDING], [])


def test_a_new_file_borrows_a_neighbours_flags_from_the_usual_build_folder(check, write, tmp_path):
    commands = [{"directory": str(tmp_path), "file": "main.c", "command": "cc -DBUG=1 main.c"}]
    write({**SWITCHED, "build/compile_commands.json": commands})
    assert check().found == [FINDING]


def test_a_main_that_is_built_in_two_ways_is_checked_in_both(check, write, tmp_path):
    commands = [{"directory": str(tmp_path), "file": "step.c", "command": f"cc -DBUG={on} step.c"} for on in (0, 1)]
    write({"step.h": HEADER, "step.c": SWITCHED["step.c"] + MAIN, "compile_commands.json": commands})
    assert check().found == [FINDING]


@pytest.mark.parametrize("content", ["[{", "{}", '[{"file": "a.c"}]'])
def test_damaged_compile_commands_are_named(gradwatch, write, content):
    write({**CLEAN, "out/compile_commands.json": content})
    result = gradwatch("check", "-p", "out")
    assert result.returncode == 2
    assert "compile_commands.json" in result.stderr


@pytest.mark.parametrize(
    ("settings", "arguments", "reported"),
    [
        ({"select": ["GW002"]}, [], False),
        ({"select": ["buffer-broadcast"]}, [], True),
        ({"ignore": ["gw001"]}, [], False),
        ({"ignore": ["GW001"]}, ["--select", "GW001,GW002"], True),
        ({}, ["--ignore", "GW001"], False),
    ],
)
def test_rules_can_be_selected_and_ignored(check, write, settings, arguments, reported):
    write({**inside("src", BUGGY), "gradwatch.json": settings})
    assert check("src", *arguments).found == ([FINDING] if reported else [])


@pytest.mark.parametrize(
    ("pattern", "excluded"),
    [
        ("vendor", True),
        ("lib/vendor/", True),
        ("./lib", True),
        ("*_gen.c", True),
        ("**/vendor/*.c", True),
        ("/vendor", False),
        ("lib/*.c", False),
        ("vend", False),
    ],
)
def test_paths_are_excluded_as_in_gitignore(check, write, pattern, excluded):
    write({**CLEAN, "lib/vendor/table_gen.c": BROKEN})
    expected = [] if excluded else ["table_gen.c"]
    assert check("--exclude", pattern).omitted == expected
    write({"gradwatch.json": {"exclude": [pattern]}})
    assert check().omitted == expected
    assert check("lib/vendor/table_gen.c").omitted == ["table_gen.c"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_settings_in_utf_16_keep_their_letters(check, write, encoding):
    name = "größe_\U0001f600"
    write({**CLEAN, f"{name}/bad.c": BROKEN, "gradwatch.json": f'\ufeff{{"exclude": ["{name}"]}}'.encode(encoding)})
    assert check().returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_as_editors_save_them_with_paths_from_their_folder(check, write, tmp_path, encoding):
    settings = json.dumps({"flags": ["-include", "conf/bug.h"]}, indent=2).replace("\n", "\r\n")
    write(
        {
            **inside("src", SWITCHED),
            "conf/bug.h": "#define BUG 1\n",
            "gradwatch.json": codecs.encode(settings, encoding),
        }
    )
    assert check(cwd=tmp_path / "src").found == [FINDING]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"select": ["GW001",]}', "gradwatch.json:1:21: not valid JSON"),
        ('{"flags": [],}', "no comma after the last item"),
        ("// rules\n{}", "no comments"),
        ('{"selct": []}', '"selct": is no setting'),
        ('{"select": "GW001"}', "must be a list of strings"),
        ('{"select": []}', "nothing would be checked"),
        ('{"ignore": ["GW099"]}', "no rule 'GW099'"),
        ('{"ignore": [], "ignore": []}', "duplicate"),
        ('{"time_limit": 0}', "above 0"),
        ('{"effects": {"my_call": {"do": "dance"}}}', "my_call"),
        ("[]", "must be a JSON object"),
    ],
)
def test_bad_settings_are_explained(gradwatch, write, content, message):
    write({**CLEAN, "gradwatch.json": content})
    result = gradwatch("check")
    assert result.returncode == 2
    assert message in result.stderr


def test_settings_can_describe_a_function_without_source(check, write):
    step = STEP.replace("gw_forward(", "run_model(")
    write({**BUGGY, "step.h": HEADER + "gw_tensor *run_model(gw_module *, gw_tensor *);\n", "step.c": step})
    unknown = check()
    assert unknown.found == []
    assert "run_model" in unknown.report["notes"][0]["message"]
    write({"gradwatch.json": {"effects": {"run_model": {"like": "gw_forward"}}}})
    assert check().found == [FINDING]


CALL = "gw_tensor *second = gw_forward(model, x);"


@pytest.mark.parametrize(
    ("statement", "silenced"),
    [
        (f"{CALL} // gradwatch: ignore[GW001]", True),
        (f"{CALL} /* gradwatch: ignore[GW005, buffer-broadcast] on purpose */\r", True),
        (f"// gradwatch: ignore\n// The reason.\n{CALL}", True),
        (f"/* gradwatch: ignore[GW001]\n   The reason. */\n{CALL}", True),
        ("// gradwatch: ignore[GW001]\ngw_tensor *second =\n gw_forward(model, x);", True),
        ("gw_tensor *second = gw_detach(\ngw_forward(model, x)\n); // gradwatch: ignore[GW001]", True),
        (f"{CALL} // gradwatch: ignore[GW002]", False),
        (f"{CALL} // gradwatch: ignore[GW01]", False),
        (f"{CALL} // gradwatch: ignored", False),
        (f"(void)x; // gradwatch: ignore[GW001]\n{CALL}", False),
        (f"// gradwatch: ignore[GW001]\n\n{CALL}", False),
        (f"{CALL}\n// gradwatch: ignore[GW001]", False),
        (f'(void)"// gradwatch: ignore[GW001]"; {CALL}', False),
    ],
)
def test_a_comment_silences_its_own_statement_and_rule_only(check, write, statement, silenced):
    write({**BUGGY, "step.c": STEP.replace(SECOND_FORWARD, statement + "\n")})
    assert [rule for rule, _, _ in check().found] == ([] if silenced else ["GW001"])


def test_a_comment_on_a_calling_line_silences_that_caller_only(check, write):
    quiet = MAIN.replace("step(model);", "step(model); // gradwatch: ignore[GW001]")
    write({**BUGGY, "main.c": quiet})
    assert check().found == []
    write({"other.c": MAIN})
    assert check().found == [FINDING]


def test_settings_may_stand_in_pyproject_toml(check, write):
    write({**BUGGY, "pyproject.toml": '[project]\nname = "x"\n'})
    assert check().found == [FINDING]
    write({"pyproject.toml": '[tool.gradwatch]\nignore = ["GW001"]\n'})
    assert check().found == []


def test_an_extension_of_a_python_project_need_not_compile(check, write):
    write({"setup.py": "", "speedups.c": "#include <NoSuchPython.h>\n"})
    assert [item["language"] for item in check().report["skipped"] if item["file"].endswith(".c")] == ["C"]
    write(CLEAN)
    assert check().omitted == ["speedups.c"]
