"""Without arguments, a fault is found behind an option that is varied, and only there."""

import json
import textwrap

import pytest

FAULT = "import torch; y = torch.ones(2, requires_grad=True).exp(); y += 1; y.sum().backward()"


@pytest.fixture
def findings(gradwatch, tmp_path):
    def check(program, *arguments):
        (tmp_path / "train.py").write_text(textwrap.dedent(program).replace("FAULT", FAULT))
        done = gradwatch("check", "--format", "json", "train.py", *arguments)
        return json.loads(done.stdout)["findings"]

    return check


def with_argparse(option, condition):
    return f"""
    import argparse
    parser = argparse.ArgumentParser()
    parser.add_argument({option})
    if {condition.replace("VALUE", "[*vars(parser.parse_args()).values()][0]")}:
        FAULT
    """


@pytest.mark.parametrize(
    ("option", "condition"),
    [
        ("'--fast', action='store_true'", "VALUE"),
        ("'--no-fast', action='store_false'", "not VALUE"),
        ("'--fast', type=bool, default=True", "not VALUE"),
        ("'--norm', choices=['a', 'b', 'c'], default='a'", "VALUE == 'c'"),
        ("'--grad-accum-steps', type=int, default=1", "VALUE == 2"),
        ("'--gpus', type=int, default=1", "VALUE > 1"),
        ("'--launcher', default='none'", "VALUE == 'pytorch'"),
    ],
)
def test_an_option_is_varied_unless_arguments_are_given(findings, option, condition):
    (finding,) = findings(with_argparse(option, condition))
    assert option.split("'")[1] in json.dumps(finding)
    assert not findings(with_argparse(option, condition), "--")


@pytest.mark.parametrize(
    ("option", "condition"),
    [
        ("'--depth', type=int, default=1", "VALUE != 1"),
        ("'--name', default='run'", "VALUE != 'run'"),
        ("'--arch', choices=list('abcdefghi'), default='a'", "VALUE != 'a'"),
        ("'--fast', action='store_true'", "VALUE and not VALUE"),
        ("'--fast', action='store_true'", "parser.parse_args([]).fast"),
    ],
)
def test_values_that_the_program_cannot_get_are_not_tried(findings, option, condition):
    assert not findings(with_argparse(option, condition))


def test_options_that_exclude_each_other_are_not_combined(findings):
    program = """
    import argparse
    parser = argparse.ArgumentParser()
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--a", action="store_true")
    group.add_argument("--b", action="store_true")
    args = parser.parse_args()
    if {}:
        FAULT
    """
    assert not findings(program.format("args.a and args.b"))
    assert findings(program.format("args.b"))


def test_a_required_config_is_one_that_the_project_ships(findings, tmp_path):
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs" / "a.yaml").write_text("fast: false")
    program = "    import yaml" + with_argparse("'--config', required=True", "yaml.safe_load(open(VALUE))['fast']")
    assert not findings(program)
    (tmp_path / "configs" / "b.yaml").write_text("fast: true")
    assert "configs/b.yaml" in json.dumps(findings(program))


def test_a_data_path_without_a_default_is_taken_as_given(findings):
    program = with_argparse("'--train-file'", "VALUE")
    assert findings(program)
    assert not findings(program, "--")


def test_hydra_varies_the_devices_and_takes_overrides(findings, tmp_path):
    (tmp_path / "config.yaml").write_text("trainer: {devices: 1, epochs: 1}")
    program = """
    import hydra
    @hydra.main(config_path=".", config_name="config")
    def main(config):
        if config.trainer.{} > 1:
            FAULT
    main()
    """
    assert findings(program.format("devices"))
    assert not findings(program.format("epochs"))
    assert findings(program.format("epochs"), "--", "trainer.epochs=2")


OPTIONS = "import dataclasses\n@dataclasses.dataclass\nclass Options:\n    fast: bool = False\n"
MAIN = "def main(fast=False):\n    if fast:\n        FAULT\n"
PARSERS = {
    "absl": "from absl import app, flags\nflags.DEFINE_bool('fast', False, '')\n"
    "app.run(lambda _: main(flags.FLAGS.fast))",
    "click": "import click\nclick.command()(click.option('--fast', is_flag=True)(main))()",
    "fire": "import fire\nfire.Fire(main)",
    "simple_parsing": "import simple_parsing\nmain(simple_parsing.parse(Options).fast)",
    "transformers": "import transformers\n"
    "main(transformers.HfArgumentParser(Options).parse_args_into_dataclasses()[0].fast)",
    "typer": "import typer\ntyper.run(main)",
    "tyro": "import tyro\nmain(tyro.cli(Options).fast)",
}


@pytest.mark.parametrize("parser", PARSERS)
def test_every_parser_varies_and_reads_a_flag(findings, parser):
    program = OPTIONS + MAIN + PARSERS[parser]
    assert findings(program)
    assert findings(program, "--", "--fast")
    assert not findings(program, "--")
