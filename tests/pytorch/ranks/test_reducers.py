"""GW005, GW008 and GW010 beyond the reported cases (programs/reducers.py)."""

from typing import NamedTuple

import pytest


class Fault(NamedTuple):
    command: str
    words: str  # in the explanation
    fixes: str  # a word of each that is offered, in order
    step: int = 0
    raises: bool = False


UNUSED = "extra.weight and extra.bias got no gradient"
FOR_UNUSED = "freeze find_unused depend"
UNREDUCED = [
    Fault("bypass", "bypassed the DDP wrapper", "model.module"),
    Fault("bypass late", "bypassed the DDP wrapper", "model.module", step=37),
    Fault("wrapper_dropped", "bypassed the DDP wrapper", "model.module"),
    Fault("bypass_in_a_closure", "bypassed the DDP wrapper", "model.module"),
    Fault("accumulation_that_never_syncs", "without gradient sync", "no_sync"),
    Fault("parameters_gathered_only_to_look", "drift apart", "model.module"),
    Fault("one_row_averaged", "drift apart", "model.module"),
    Fault("second_backward_of_two", "no DDP forward had prepared", "model.module no_sync"),
    Fault("assigned", "nothing that torch.autograd.grad returns", "all-reduce"),
    Fault("assigned in_place", "nothing that torch.autograd.grad returns", "all-reduce", step=1),
    Fault("unfrozen", "0.weight and 0.bias were frozen when the model was wrapped", "again"),
    Fault("changed_after_wrapping add", "3.weight and 3.bias were added after", "before"),
    Fault("changed_after_wrapping replace", "2.weight and 2.bias were replaced", "before", raises=True),
    Fault("changed_after_wrapping move", "2.weight and 2.bias were moved", "before"),
    Fault("changed_after_wrapping move_back", "0.weight, 0.bias, 2.weight and 2.bias were moved", "before"),
    Fault("changed_after_wrapping move_one", "  2.weight and 2.bias were moved", "before", raises=True),
    Fault("outside", "Linear.weight and Linear.bias were trained beside", "inside"),
    Fault("outside own_optimizer", "Linear.weight and Linear.bias were trained beside", "inside", step=1),
    Fault("unused", UNUSED, FOR_UNUSED, raises=True),
    Fault("unused by_loss", "an output that the loss does not use", FOR_UNUSED, raises=True),
    Fault("unused late", UNUSED, FOR_UNUSED, step=4, raises=True),
    Fault("unused late gradient_as_bucket_view", UNUSED, FOR_UNUSED, step=4, raises=True),
    Fault("unused frozen", "frozen after the model was wrapped", FOR_UNUSED, raises=True),
    Fault("unused_with_no_step", UNUSED, FOR_UNUSED, raises=True),
    Fault("unused_in_the_only_step", UNUSED, FOR_UNUSED),
]
READY_TWICE = [
    Fault("two_checkpoints", "is used in two reentrant checkpoints", "non-reentrant static block"),
    Fault("inside_and_outside_a_checkpoint", "and also outside it", "non-reentrant static block"),
    Fault("checkpoint_hides_a_use", "find_unused_parameters cannot see it", "non-reentrant static block"),
    Fault("use_outside_the_forward", "The loss uses block.", "move static"),
    Fault("backward_for_each_head", "had already reached trunk.", "losses"),
]


def check(job, rule, fault, rank):
    conflicts = [conflict for conflict in job.conflicts() if conflict["rank"] == rank]
    assert {conflict["rule"] for conflict in conflicts} == {rule}, job.stderr
    assert conflicts[0]["step"] == fault.step
    assert {role: conflicts[0][f"{role}_line"] for role in job.lines} == job.lines
    text = job.errors[rank]
    assert text.count(f"{rule} ") == 1 and fault.words in text, text
    fixes = [line for line in text.splitlines() if "  fix: " in line]
    assert len(fixes) == len(fault.fixes.split()) and all(map(str.__contains__, fixes, fault.fixes.split())), text


@pytest.mark.parametrize("fault", UNREDUCED, ids=lambda fault: fault.command)
def test_gradients_that_were_not_averaged_are_explained(play, fault):
    job = play(f"reducers.py {fault.command}")
    assert job.statuses == [fault.raises] * 2, job.stderr
    for rank in range(2):
        check(job, "GW005", fault, rank)


@pytest.mark.parametrize("fault", READY_TWICE, ids=lambda fault: fault.command)
def test_a_gradient_that_comes_twice_is_explained(play, fault):
    job = play(f"reducers.py {fault.command}", ranks=1 if fault.command == "two_checkpoints" else 2)
    assert "Expected to mark a variable ready only once" in job.errors[0]
    check(job, "GW008", fault, 0)


def test_a_gradient_that_comes_after_the_reduction_is_reported_although_nothing_fails(play):
    job = play("reducers.py every_parameter_in_two_checkpoints")
    assert job.statuses == [0, 0] and job.outputs[0] != job.outputs[1], job.stderr
    check(job, "GW008", Fault("", "block.weight and block.bias stayed on this rank", "non-reentrant static block"), 0)
    fixed = play("reducers.py every_parameter_in_two_checkpoints once")
    assert fixed.outputs[0] == fixed.outputs[1] and fixed.conflicts() == []


def test_unused_parameters_are_named_on_one_rank_too(play):
    check(play("reducers.py unused late", ranks=1), "GW005", Fault("", UNUSED, FOR_UNUSED, step=4), 0)


def test_a_parameter_that_only_one_rank_leaves_unused_is_named_there(play):
    job = play("reducers.py unused on_one_rank")
    check(job, "GW005", Fault("", UNUSED, FOR_UNUSED), 1)
    assert "GW007" not in job.stderr and "rank 1: has failed" in job.errors[0]


def test_a_static_graph_that_changes_is_explained(play):
    job = play("reducers.py unused late static_graph")
    assert job.conflicts()[0]["rule"] == "GW005" and "static_graph=True promises" in job.stderr


def test_the_warning_comes_while_the_job_runs_and_each_step_is_recorded(play):
    job = play("reducers.py bypass_that_goes_on")
    assert job.errors[0].index("GW005") < job.errors[0].index("the end")
    assert [conflict["step"] for conflict in job.conflicts() if conflict["rank"] == 0] == list(range(40))


def test_replicas_that_are_equal_are_not_said_to_drift(play):
    job = play("reducers.py bypass same_data")
    assert job.stderr.count("GW005 ") == 2 and "drift apart." not in job.stderr, job.stderr


def test_a_head_that_never_was_a_replica_gets_only_a_note(play):
    job = play("reducers.py outside own_seed")
    assert job.conflicts() == [] and "note: Linear.weight and Linear.bias were trained beside" in job.errors[0]


def test_a_model_with_a_backward_of_its_own_and_no_wrapper_gets_a_note_in_explain(play, gradwatch):
    job = play("reducers.py critic_that_is_not_wrapped")
    job.assert_quiet()
    assert "no DDP wrapper holds them. That may be meant" in gradwatch("explain", cwd=job.folder).stdout


@pytest.mark.parametrize(("command", "steps"), [("bypass", 0), ("bypass_in_a_closure", 1), ("outside", 2)])
def test_stop_fails_the_job(play, command, steps):
    job = play(f"reducers.py {command}", GRADWATCH_ON_CONFLICT="stop")
    assert job.statuses == [1, 1] and "RuntimeError: " in job.errors[0] and "GW005" in job.errors[0]
    assert job.rows("SELECT count(*) AS steps FROM events WHERE kind = 'step' AND rank = 0") == [{"steps": steps}]


@pytest.mark.parametrize(
    ("command", "step", "layers"),
    [
        ("rate_differs", 5, "02"),
        ("checkpoint_loaded_on_one_rank", 0, "2"),
        ("descent_by_hand", 0, "02"),
        ("hook_that_sends_nothing", 1, "02"),
    ],
)
def test_replicas_that_differ_are_found_in_the_trace(play, command, step, layers):
    job = play(f"reducers.py {command}")
    conflicts = job.conflicts()
    assert {(row["rule"], row["step"], row["write_line"]) for row in conflicts} == {("GW010", step, job.lines["write"])}
    assert {row["tensor"] for row in conflicts} == {f"{n}.{name}" for n in layers for name in ("weight", "bias")}
