"""--diff and --fix."""

import re
import subprocess

import pytest
from programs import BROKEN, BUGGY, CLEAN, HEADER, MAIN, STEP, inside

STYLES = {
    "plain": STEP.encode(),
    "crlf": STEP.replace("\n", "\r\n").encode(),
    "byte-order mark": STEP.encode("utf-8-sig"),
    "latin-1": STEP.replace("    gw_tensor *first", "    /* été */ gw_tensor *first").encode("latin-1"),
    "tabs": STEP.replace("    ", "\t").encode(),
    "no final newline": STEP.rstrip().encode(),
    "one line": re.sub(r"\n +", " ", STEP).encode(),
}


@pytest.mark.parametrize("style", STYLES)
def test_fix_keeps_the_files_style_and_diff_changes_nothing(gradwatch, check, write, tmp_path, style):
    original = STYLES[style]
    step = tmp_path / "my app" / "step.c"
    write(inside("my app", {**BUGGY, "step.c": original}))
    step.chmod(0o640)
    shown = gradwatch("check", "--diff")
    assert shown.returncode == 1
    assert step.read_bytes() == original

    assert gradwatch("check", "--fix").returncode == 0
    fixed = step.read_bytes()
    assert check("--no-cache").returncode == 0
    assert step.stat().st_mode & 0o777 == 0o640
    assert fixed.count(b"\r\n") == (fixed.count(b"\n") if style == "crlf" else 0)
    assert (b"    " in fixed) == (b"    " in original)
    remaining = iter(fixed)
    assert all(byte in remaining for byte in original), "this fix only inserts"


@pytest.mark.parametrize("style", STYLES)
def test_git_applies_the_diff(build_dir, gradwatch, git, write, tmp_path, style):
    write(
        {**inside("by git", {**BUGGY, "step.c": STYLES[style]}), **inside("by fix", {**BUGGY, "step.c": STYLES[style]})}
    )
    with (tmp_path / "fix.patch").open("wb") as patch:
        command = [build_dir / "bin" / "gradwatch", "check", "--no-cache", "--diff", "by git"]
        subprocess.run(command, cwd=tmp_path, stdout=patch, check=False)
    git("apply", "fix.patch")
    assert gradwatch("check", "--fix", "by fix").returncode == 0
    assert (tmp_path / "by git/step.c").read_bytes() == (tmp_path / "by fix/step.c").read_bytes() != STYLES[style]


def test_several_findings_in_one_file_are_all_fixed(gradwatch, git, write, tmp_path):
    other = STEP.replace("step(", "other_step(").replace('#include "step.h"', "\n" * 9)
    main = MAIN.replace("step(model);", 'if (getenv("OTHER")) other_step(model); else step(model);')
    header = f"#include <stdlib.h>\n{HEADER}gw_status other_step(gw_module *model);\n"
    write({"step.h": header, "main.c": main, "step.c": STEP + other})
    patch = gradwatch("check", "--diff").stdout
    assert patch.count("\n@@ ") == 2
    write({"fix.patch": patch})
    git("apply", "--check", "fix.patch")
    assert gradwatch("check", "--fix").returncode == 0


def test_two_programs_that_share_a_helper_fix_it_once(gradwatch, write, tmp_path):
    write({**inside("one", BUGGY), **inside("two", {**BUGGY, "other.c": MAIN})})
    for folder in ("one", "two"):
        assert gradwatch("check", "--fix", folder).returncode == 0
    assert (tmp_path / "one/step.c").read_text() == (tmp_path / "two/step.c").read_text()


def test_a_clean_program_is_left_alone(gradwatch, write, tmp_path):
    write(CLEAN)
    before = (tmp_path / "step.c").stat()
    assert gradwatch("check", "--diff").stdout == ""
    assert gradwatch("check", "--fix").returncode == 0
    assert (tmp_path / "step.c").stat().st_ino == before.st_ino


def test_nothing_is_fixed_while_a_file_is_not_analysed(gradwatch, write, tmp_path):
    write({**BUGGY, "broken.c": BROKEN})
    result = gradwatch("check", "--fix")
    assert result.returncode == 2
    assert "Nothing was fixed" in result.stderr
    assert (tmp_path / "step.c").read_text() == STEP


def test_a_fix_that_breaks_the_build_is_taken_back(gradwatch, write, tmp_path):
    step = STEP.replace("\n\n", "\n#pragma GCC poison gw_ddp_set_grad_sync gw_ddp_module\n")
    write({**BUGGY, "step.c": step})
    result = gradwatch("check", "--fix")
    assert result.returncode == 1
    assert "taken back" in result.stderr
    assert (tmp_path / "step.c").read_text() == step


def test_a_fix_goes_around_the_whole_use_of_a_macro(gradwatch, write, tmp_path):
    macro = "#define REQUIRE(value) do { if (!(value)) return GW_ERR_STATE; } while (0)\n"
    use = "    REQUIRE(first = gw_forward(model,\n                               x)); /* kept */\n"
    step = macro + STEP.replace("    gw_tensor *first = gw_forward(model, x);\n", f"    gw_tensor *first;\n{use}")
    write({**BUGGY, "step.c": step})
    assert gradwatch("check", "--fix").returncode == 0
    around = f"    gw_ddp_set_grad_sync(model, false);\n{use}    gw_ddp_set_grad_sync(model, true);\n"
    assert (tmp_path / "step.c").read_text() == step.replace(use, around)


def test_the_diff_of_a_linked_source_names_its_target_and_says_where_it_applies(gradwatch, write, git, tmp_path):
    write({"src/main.c": BUGGY["main.c"], "step.h": BUGGY["step.h"], "lib/step.txt": BUGGY["step.c"]})
    (tmp_path / "src/step.c").symlink_to("../lib/step.txt")
    arguments = ["--", f"-I{tmp_path}"]
    result = gradwatch("check", "--diff", *arguments, cwd=tmp_path / "src")
    assert f"apply it in {tmp_path}\n" in result.stderr
    write({"fix.patch": result.stdout})
    git("apply", "fix.patch")
    assert gradwatch("check", *arguments, cwd=tmp_path / "src").returncode == 0
