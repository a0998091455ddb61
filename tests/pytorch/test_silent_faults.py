"""Gradients that go wrong where PyTorch checks nothing (programs/true_gradients.py): explained, and protected."""

from typing import NamedTuple, Optional

import pytest
from marks import marked_lines


class Fault(NamedTuple):
    command: str
    rule: str
    tensor: Optional[str] = None
    error: Optional[float] = None  # of the op's gradient, where it is known exactly
    can_be_protected: bool = True
    since: tuple = (1, 13)
    ranks: int = 1
    words: str = ""  # in the explanation


FAULTS = [
    Fault("doubled_output", "GW003", error=1),
    Fault("first_at_step_700", "GW003", "weight", error=2),
    Fault("numpy_view", "GW003", error=1, can_be_protected=False),
    Fault("numpy_buffer", "GW003", error=1, can_be_protected=False),
    Fault("raw_kernel", "GW003", can_be_protected=False),
    Fault("on_other_threads", "GW003", error=1),
    Fault("in_a_backward_hook", "GW003"),
    Fault("behind_offloading_hooks", "GW002", "4.weight"),
    Fault("inside_a_checkpoint", "GW003"),
    Fault("step_under_a_checkpoint", "GW002", "4.weight"),
    Fault("step_under_a_checkpoint reentrant", "GW002", "0.bias"),
    Fault("buffer_under_a_checkpoint", "GW009"),
    Fault("buffer_under_a_checkpoint reentrant", "GW009"),
    Fault("spectral_norm_under_a_checkpoint", "GW009", "0.weight_u"),
    Fault("spectral_norm_under_a_checkpoint reentrant", "GW009", "0.weight_u"),
    Fault("mode_changed_under_a_checkpoint reentrant", "GW009", can_be_protected=False),
    Fault("attribute_set_under_a_checkpoint", "GW009", can_be_protected=False, words="Sequential.1.scale changed"),
    Fault("attribute_set_under_a_checkpoint reentrant", "GW009", can_be_protected=False, words="Sequential.1.scale"),
    Fault("object_changed_by_a_checkpoint", "GW009", can_be_protected=False, words="itself changes Position.offset"),
    Fault("randomness_under_a_checkpoint", "GW009", can_be_protected=False),
    Fault("fused_step_after_a_compiled_forward", "GW002", "4.weight", since=(2, 0)),
    Fault("foreach_step_of_dtensors", "GW002", "weight", since=(2, 0), ranks=2),
    Fault("step_of_fsdp2_shards", "GW002", "2.weight", can_be_protected=False, since=(2, 6), ranks=2),
]

each_fault = pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.command)


def run(train, pytorch, fault, policy):
    if pytorch.version < fault.since:
        pytest.skip("this PyTorch lacks that")
    return train("true_gradients.py", *fault.command.split(), ranks=fault.ranks, env={"GRADWATCH_ON_CONFLICT": policy})


def wrong_gradients(job):
    return [row for row in job.conflicts() if row["harm"] == "wrong_gradient" and row["rank"] == 0]


@each_fault
def test_a_silently_wrong_gradient_is_named_with_its_lines(train, pytorch, fault):
    job = run(train, pytorch, fault, "warn")
    assert job.statuses == [0] * fault.ranks and float(job.outputs[0]) > 1e-4, job.stderr
    assert job.errors[0].count(f"{fault.rule} ") == 1 and fault.words in job.errors[0], job.stderr
    conflicts, lines = wrong_gradients(job), marked_lines("true_gradients.py", fault.command.split()[0])
    assert {row["rule"] for row in conflicts} == {fault.rule}
    conflict = next(row for row in conflicts if row["tensor"] == fault.tensor)
    assert (conflict["write_line"], conflict["backward_line"]) == (lines["written"], lines["needed"])
    assert conflict["saved_line"] == lines.get("saved", conflict["saved_line"]) is not None
    if fault.error is not None:
        assert conflict["gradient_error"] == pytest.approx(fault.error, rel=1e-4)


@each_fault
def test_protect_gives_the_true_gradient_or_says_that_it_could_not(train, pytorch, fault):
    job = run(train, pytorch, fault, "protect")
    assert job.statuses == [0] * fault.ranks, job.stderr
    assert (float(job.outputs[0]) == 0) == fault.can_be_protected
    assert fault.rule in job.stderr and ("was protected" in job.stderr) == fault.can_be_protected, job.stderr
    assert {row["rule"] for row in wrong_gradients(job)} == {fault.rule}


@pytest.mark.parametrize("command", ["doubled_output", "in_a_backward_hook", "buffer_under_a_checkpoint reentrant"])
def test_stop_fails_the_backward_whenever_the_fault_shows(train, pytorch, command):
    job = run(train, pytorch, Fault(command, ""), "stop")
    assert (job.statuses, job.outputs) == ([1], [""]) and "RuntimeError: " in job.stderr
    assert len(wrong_gradients(job)) == 1


@pytest.mark.parametrize("name", ["before_a_second_derivative", "in_a_custom_backward"])
def test_protect_lasts_for_every_later_use_of_the_save(train, name):
    job = train("true_gradients.py", name, env={"GRADWATCH_ON_CONFLICT": "protect"})
    assert job.statuses == [0] and float(job.outputs[0]) == 0, job.stderr
