"""Whole programs in programs/. A line that ends in `# GW002` is a finding, and there are no others."""

import re
from pathlib import Path

import pytest

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_findings_are_those_marked(check, write, program):
    text = program.read_text()
    write({program.name: text})
    result = check("--torch", "2.4")
    marked = [
        (mark[1], program.name, number)
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := re.search(r"# (GW\d+)$", line))
    ]
    assert sorted(set(result.found)) == sorted(marked)
    coverage = re.search(r"^# Checked (\d+) of (\d+)\.$", text, re.MULTILINE)
    counts = result.report["coverage"]
    assert (counts["checked"], counts["backward_calls"]) == (int(coverage[1]), int(coverage[2]))


def test_a_module_that_fails_between_its_barriers_is_not_accused(check, write):
    settings = """\
import torch.distributed as dist

if dist.get_rank() != 0:
    dist.barrier()
raise FileNotFoundError("rank 0 was to fetch the settings, and then meet the others")
"""
    write({"settings.py": settings, "train.py": "import torch\nimport settings\n"})
    assert check("train.py").found == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("local_sgd", "depends on whether the job's own averaging of the weights"),
        ("turns", "depends on how the ranks share out the iterations"),
        ("margin_head", "trains centres beside a DDP model"),
    ],
)
def test_a_note_says_what_it_depends_on(check, write, name, words):
    write({"train.py": (PROGRAMS[0].parent / f"{name}.py").read_text()})
    notes = check("--torch", "2.4").report["notes"]
    assert notes
    assert all(words in note["message"] for note in notes)


def test_a_command_keeps_all_its_options(check, write):
    options = "".join(f"@click.option('--option-{i}', default={i})\n" for i in range(40))
    body = """\
def main(**options):
    loss = torch.ones(1, requires_grad=True).exp()
    loss.backward(retain_graph=options["option_39"] == 39)
    loss.backward()

main()
"""
    write({"train.py": f"import click, torch\n@click.command()\n{options}{body}"})
    assert check("train.py", "--", "--option-39", "0").found == [("GW006", "train.py", 46)]
    assert check("train.py", "--", "--option-38", "0").found == []


def test_a_file_does_not_hide_the_package_of_its_own_name(check, write):
    write(
        {
            "gan/__init__.py": "from gan.gan import twice\n",
            "gan/gan.py": "from gan.steps import once\n\ndef twice(loss):\n    once(loss)\n    once(loss)\n",
            "gan/steps.py": "def once(loss):\n    loss.backward()\n",
            "gan/cli.py": "import torch\nfrom gan import twice\n\ntwice(torch.ones(1, requires_grad=True).exp())\n",
        }
    )
    assert check("gan/cli.py").found == [("GW006", "steps.py", 2)]


def test_a_model_too_large_to_follow_is_sampled(check, write):
    blocks = "nn.Sequential(*[nn.Sequential(*[nn.Linear(4, 4) for _ in range(120)]) for _ in range(20)])"
    text = f"import torch\nfrom torch import nn\n\nmodel = {blocks}\nx = torch.randn(4)\n"
    text += "for _ in [0] * 200:\n    x = model(x)\nx.sum().backward()\nx.sum().backward()\n"
    write({"train.py": text})
    result = check("train.py")
    assert result.found == [("GW006", "train.py", 9)]
    assert any("a few of its layers stand for all" in note["message"] for note in result.report["notes"])
