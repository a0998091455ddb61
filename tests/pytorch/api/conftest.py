"""Runs programs that the tests spell out, so that each expected line stands beside its marker."""

import json
import textwrap

import pytest

PRELUDE = """\
import copy, json, os, sys, warnings
import torch
from torch import nn


def make():
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 1))


def spoil(model):
    teacher = model.eval()(torch.randn(8, 4))  # forward
    model.train()(torch.randn(8, 4))  # write
    teacher.sum().backward()  # backward


def healthy(model):
    model(torch.randn(8, 4)).sum().backward()


def show(*values):
    print(json.dumps(values))


"""


@pytest.fixture
def write_program(tmp_path):
    """`spoil` gives a GW004 on two tensors, with a gradient that is silently wrong on every version."""

    def write(body, name="program.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(PRELUDE + textwrap.dedent(body))
        return path

    return write


@pytest.fixture
def line_of():
    def find(path, marker):
        (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(f"# {marker}")]
        return number

    return find


@pytest.fixture
def script(train, write_program, recorder_dir):
    """Runs a program that has imported gradwatch. The job gains `shown`: what each call of `show` was given."""

    def run(body, record=None, status=0, **options):
        opening = f"sys.path.append({str(recorder_dir)!r})\nimport gradwatch\n"
        program = write_program(opening + textwrap.dedent(body))
        job = train(program, record=record, **options)
        assert set(job.statuses) == {status}, job.stderr
        job.program = program
        job.shown = [json.loads(line) for line in job.outputs[0].splitlines() if line.startswith("[")]
        return job

    return run
