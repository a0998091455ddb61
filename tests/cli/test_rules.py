import os
import re
import subprocess

import pytest
from pages import python_programs

CODES = [f"GW{number:03}" for number in range(1, 12)]
PREDICTED_IN_C = [*CODES[:7], "GW011"]
PRELUDE = """
#include <gradwatch.h>
static gw_module *network(void) {
    return GW_SEQUENTIAL(gw_nn_linear(4, 4, NULL), gw_nn_batch_norm(4, NULL), gw_nn_linear(4, 4, NULL));
}
static gw_tensor *critic_loss(gw_tensor *score) { return gw_sum(score); }
static gw_tensor *generator_loss(gw_tensor *score) { return gw_neg(gw_sum(score)); }
static gw_module *model, *critic, *generator, *trunk, *head1, *head2;
static gw_optimizer *optimizer, *critic_optimizer;
static gw_tensor *x, *y, *view1, *view2, *noise, *validation_batch;
int main(void) {
    gw_init();
    model = MODEL;
    critic = network(), generator = network(), trunk = network(), head1 = network(), head2 = network();
    optimizer = gw_optim_sgd(model, 0.1, NULL), critic_optimizer = gw_optim_sgd(critic, 0.1, NULL);
    x = gw_set_requires_grad(gw_randn(GW_SHAPE(8, 4)), true);
    y = view1 = view2 = noise = validation_batch = gw_randn(GW_SHAPE(8, 4));
    {
"""


def test_the_list_and_the_pages_agree(gradwatch):
    listed = [line.split(None, 2) for line in gradwatch("rules").stdout.splitlines()]
    assert [code for code, _, _ in listed] == CODES
    for code, name, summary in listed:
        page = gradwatch("rules", code.lower()).stdout
        assert page.startswith(f"# {code} {name}\n\n{summary}")
        assert page == gradwatch("rules", name).stdout


def test_the_tables_of_the_manual_come_from_the_records(build_dir, source_dir):
    """GW_TEST_UPDATE=1 writes them anew."""
    manual = source_dir / "docs" / "rules.md"
    text = manual.read_text()
    for table in subprocess.check_output([build_dir / "tests" / "cli" / "print_tables"], text=True).split("\n\n"):
        old = re.search(re.escape(table.splitlines()[0]) + r"(\n\|.*)*", text)[0]
        text = text.replace(old, table.strip())
    if os.environ.get("GW_TEST_UPDATE"):
        manual.write_text(text)
    assert manual.read_text() == text, "docs/rules.md is stale: run this test with GW_TEST_UPDATE=1"


@pytest.mark.parametrize(
    ("files", "options", "shown"),
    [
        (["src/train.py"], [], {"python"}),
        (["train.c", "model.c", "plot.py"], [], {"c"}),
        (["train.c"], ["--language", "python"], {"python"}),
        ([], [], {"python", "c"}),
    ],
)
def test_a_page_is_in_the_users_language(files, options, shown, gradwatch, tmp_path):
    (tmp_path / "src").mkdir()
    for name in files:
        (tmp_path / name).touch()
    page = gradwatch("rules", *options, "GW001").stdout
    assert set(re.findall(r"```(\w+)", page)) == shown
    assert ("with model.no_sync():`" in page, "gw_ddp" in page) == ("python" in shown, "c" in shown)


def test_an_unknown_rule_is_refused(gradwatch):
    result = gradwatch("rules", "GW999")
    assert result.returncode == 2
    assert "GW999" in result.stderr


@pytest.mark.parametrize("code", PREDICTED_IN_C)
def test_the_example_on_each_page_breaks_its_rule_and_the_fix_does_not(code, gradwatch, tmp_path):
    example, fix = re.findall(r"```c\n(.*?)```", gradwatch("rules", code).stdout, re.DOTALL)
    prelude = PRELUDE.replace("MODEL", "network()" if code == "GW004" else "gw_ddp(network(), NULL)")
    for snippet, expected in ((example, {code}), (fix, set())):
        (tmp_path / "page.c").write_text(prelude + snippet + "}\n}\n")
        result = gradwatch("check", "page.c")
        assert (result.returncode, set(re.findall(r": (GW\d+) ", result.stdout))) == (len(expected), expected), (
            result.stdout + result.stderr
        )


@pytest.mark.parametrize("code", CODES[:8])
def test_the_python_example_on_each_page_breaks_its_rule_and_the_fix_does_not(code, gradwatch, tmp_path):
    example, fix = python_programs(gradwatch, code)
    for program, expected in ((example, {code}), (fix, set())):
        (tmp_path / "page.py").write_text(program)
        result = gradwatch("check", "--torch", "1.13", "page.py")
        assert (result.returncode, set(re.findall(r": (GW\d+) ", result.stdout))) == (len(expected), expected), (
            result.stdout + result.stderr
        )
