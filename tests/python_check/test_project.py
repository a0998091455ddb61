"""`check` on Python projects: options, configs, versions, files that are in the way, the cache and --changed."""

import pytest

HEAD = """\
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
"""
MODEL = HEAD + "def make(norm):\n    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4) if norm else nn.ReLU())\n"
TWICE = "model = DistributedDataParallel(make(norm))\nx = torch.randn(8, 4)\n(model(x) * model(x)).sum().backward()\n"
TRAIN = HEAD + "from model import make\nnorm = True\n" + TWICE
FOUND = [("GW001", "train.py", 8)]
WITH_OPTIONS = (
    MODEL
    + "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--verbose', action='store_true')\n"
    "parser.add_argument('--norm', choices=['none', 'batch'], default='none')\n"
    "norm = parser.parse_args().norm == 'batch'\n" + TWICE
)


def rules(result):
    return [rule for rule, _, _ in result.found]


def test_a_finding_names_the_options_that_it_needs(check, gradwatch, write):
    write({"train.py": WITH_OPTIONS})
    assert "It happens with --norm batch." in gradwatch("check").stdout
    assert rules(check("train.py", "--", "--norm", "batch")) == ["GW001"]
    assert rules(check("train.py", "--", "--verbose")) == []


@pytest.mark.parametrize(
    ("name", "text", "is_faulty"),
    [
        ("a.yaml", "base: &base\n  norm: yes\nnet:\n  <<: *base\n", True),
        ("a.yaml", "\ufeffnet: {norm: False}\r\n", False),
        ("a.json", '{"net": {"norm": true}}', True),
        ("a.json", '{"net": {"norm": null}}', False),
    ],
)
def test_configs_are_read(check, write, name, text, is_faulty):
    load = "yaml.safe_load" if name.endswith("yaml") else "json.load"
    write({name: text, "train.py": f"{MODEL}import json, yaml\nnorm = {load}(open('{name}'))['net']['norm']\n{TWICE}"})
    assert rules(check()) == ["GW001"] * is_faulty


@pytest.mark.parametrize(
    ("name", "pin", "raises"),
    [
        ("requirements.txt", "torchvision==2.13\n", True),
        ("requirements.txt", "# torch==2.13\ntorch==2.4.1+cu121\n", True),
        ("requirements.txt", "numpy\r\ntorch == 2.13.0\r\n", False),
        ("requirements.txt", "torch>=2.1\n", True),
        ("pyproject.toml", '[project]\ndependencies = ["numpy", "torch>=2.12,<3"]\n', False),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntorch = "^2.12"\n', False),
        ("environment.yml", "dependencies:\n  - pytorch=2.13\n", False),
    ],
)
def test_a_harmless_broadcast_is_a_note_where_the_pinned_version_does_not_raise(check, write, name, pin, raises):
    write({"model.py": MODEL, "train.py": TRAIN, name: pin})
    result = check()
    assert result.found == FOUND * raises
    assert any("GW001" in note["message"] for note in result.report["notes"]) != raises


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("import torch\n", "import torch  # coding\n", 1).replace("    ", "\t").encode(),
        lambda text: ("# coding: latin-1\n" + text.replace("import torch\nfrom", "import torch; 'é'; from", 1)).encode(
            "latin-1"
        ),
    ],
)
def test_encodings_change_nothing(check, write, encode):
    write({"model.py": encode(MODEL), "train.py": encode(TRAIN)})
    assert check().found == FOUND


def test_only_a_needed_file_must_parse(check, write):
    write({"model.py": MODEL, "train.py": TRAIN, "tools/old.py": "print 'training'\nmain()\n", "noise.py": b"\xff\0"})
    assert check().omitted == []
    assert check("tools/old.py").omitted == ["old.py"]
    write({"model.py": MODEL + "def (\n"})
    assert check().omitted == ["model.py"]


def test_nothing_is_run_or_imported(check, write, tmp_path):
    trap = "open('ran', 'w').close()\n"
    write({"train.py": trap + TRAIN, "model.py": trap + MODEL})
    write(dict.fromkeys(["ctypes.py", "warnings.py", "sitecustomize.py", "torch.py"], trap))
    assert rules(check(env={"PYTHONPATH": str(tmp_path)})) == ["GW001"]
    assert not (tmp_path / "ran").exists()


def test_python_is_needed_only_for_pytorch(gradwatch, write):
    without = {"GRADWATCH_PYTHON": "/no/such/python"}
    write({"tools/plot.py": "print('hello')\n"})
    assert gradwatch("check", env=without).returncode == 0
    write({"model.py": MODEL})
    result = gradwatch("check", env=without)
    assert result.returncode == 2
    assert "GRADWATCH_PYTHON" in result.stderr


def test_runaway_code_is_refused(check, write):
    write({"train.py": HEAD + "def grow(n):\n    return n and grow(n - 1) + grow(n - 1)\ngrow(50)\n"})
    result = check("train.py")
    assert result.omitted == ["train.py"]


@pytest.mark.parametrize(
    "code",
    [
        "while True:\n    pass",
        "def f():\n    return f()\nf()",
        "a = []\na.append(a)\nimport copy\nb = copy.deepcopy(a)\na == b\ntorch.cat(a)\nsome.unseen(a)",
        "x = 'a'\nfor _ in range(100):\n    x += x",
        "x = [0]\nfor _ in range(100):\n    x += x",
        "x = [0]\nfor _ in x:\n    x.append(0)",
        "class A:\n    def __getattr__(self, name):\n        return self.other\nA().x",
        "class A:\n    def __iter__(self):\n        return iter(self)\nlist(A())",
        "import yaml\nyaml.safe_load('&a [*a, *a]')",
        "x = " + "+".join(["1"] * 900),
        "m = nn.Module()\nm.me = m\nlist(m.parameters())\nm.train()",
        "import re\nre.match('(a*)*b', 'a' * 8 + 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa')",
        "(-9223372036854775807 - 1) // -1, 1 << 99, 1 / 0, list(range(-9223372036854775807, 9, 4611686018427387904))",
    ],
)
def test_odd_code_ends_in_an_answer(check, write, code):
    write({"train.py": HEAD + code + "\n"})
    assert check("train.py").found == []


def test_a_generator_that_walks_unknown_data_ends(check, write):
    walk = "def walk(d):\n    for v in d.values():\n        if isinstance(v, dict):\n            yield from walk(v)\n"
    write({"model.py": MODEL, "train.py": HEAD + walk + "        yield v\nlist(walk(torch.load('a')))\n" + TRAIN})
    assert rules(check()) == ["GW001"]


def test_checkpoints_in_an_unseen_model_end(check, write):
    source = "torch.distributed.algorithms._checkpoint.checkpoint_wrapper"
    apply = (
        f"import zoo\nfrom {source} import apply_activation_checkpointing as apply\napply(zoo.make(), check_fn=id)\n"
    )
    write({"model.py": MODEL, "train.py": apply + TRAIN})
    assert rules(check()) == ["GW001"]


def test_a_large_program_has_its_fixes_tried_together(check, write):
    large = "def grow(n):\n    return [grow(n - 1), grow(n - 1), dict(a=n)] if n else 1\ngrow(15)\n"
    ranks = "torch.distributed.init_process_group()\nassert torch.distributed.get_world_size()\n"
    fault = "y = nn.Linear(4, 4)(torch.ones(4)).exp()\ny += 1\ny.sum().backward()\n"
    write({"train.py": HEAD + large + ranks + fault + fault})
    findings = check().report["findings"]
    assert [(finding["rule"], bool(finding["fixes"])) for finding in findings] == [("GW003", True)] * 2


def test_a_runaway_trainer_that_nothing_calls_is_a_note(check, write):
    grow = "def grow(n):\n    return grow(n - 1) + grow(n - 1) if n else 1\n"
    write({"trainer.py": HEAD + grow + "def train(loss):\n    loss.backward(grow(40))\n"})
    result = check()
    assert (result.returncode, result.report["coverage"]["checked"]) == (0, 0)
    assert "too many steps" in result.report["notes"][0]["message"]


def test_an_unchecked_backward_says_why(gradwatch, write):
    write({"train.py": HEAD + "import other\nother.mix(nn.Linear(4, 4)(torch.randn(4))).sum().backward()\n"})
    output = gradwatch("check").stdout
    assert "cannot see what mix does at train.py:5" in output
    assert "Checked 0 of 1 backward call." in output


def test_the_cache_follows_every_file_that_was_read_or_missed(check, write):
    script = HEAD + "import json\nfrom model import make\nnorm = json.load(open('a.json'))['norm']\n" + TWICE
    write({"train.py": script, "a.json": {"norm": False}})
    assert check().report["coverage"]["checked"] == 0
    write({"model.py": MODEL})
    clean = check().report
    assert clean["coverage"]["checked"] == 1
    assert check().report == clean == check("--no-cache").report
    write({"a.json": {"norm": True}})
    assert rules(check()) == rules(check()) == ["GW001"]
    write({"model.py": MODEL.replace("BatchNorm1d", "LayerNorm")})
    assert rules(check()) == []


def test_changed_checks_the_programs_that_read_the_file(check, write):
    write({"model.py": MODEL, "train.py": TRAIN, "other.py": HEAD, "gradwatch.json": {}})
    assert check("--changed", "model.py").found == FOUND
    assert check("--changed", "other.py").found == []


def test_ignores_quiet_a_finding(check, write):
    write({"model.py": MODEL, "train.py": TRAIN.replace("backward()", "backward()  # gradwatch: ignore[GW001]")})
    assert check().found == []
    write({"train.py": TRAIN, "pyproject.toml": '[tool.gradwatch]\nignore = ["GW001"]\n'})
    assert check().found == []
    write({"pyproject.toml": "[tool.gradwatch]\n"})
    assert check().found == FOUND
