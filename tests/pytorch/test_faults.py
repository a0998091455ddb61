"""Mechanisms beyond the reported cases (programs/faults.py)."""

from typing import NamedTuple, Optional

import pytest
from marks import marked_lines

WRONG = "wrong_gradient"


class Fault(NamedTuple):
    command: str
    rule: str
    tensor: Optional[str]
    harm: Optional[str]
    raises: bool
    ranks: int = 1
    words: str = ""


FAULTS = [
    Fault("write_through_a_view", "GW003", None, WRONG, raises=True),
    Fault("assignment_to_a_row", "GW003", None, "harmless", raises=True),  # no gradient flows to that row
    Fault("write_beside_the_saved_view", "GW003", None, "harmless", raises=True),
    Fault("column_scaled_by_another", "GW003", None, "harmless", raises=True),
    Fault("tensor_scaled_by_itself", "GW003", None, WRONG, raises=True),
    Fault("save_hidden_in_a_view", "GW003", None, WRONG, raises=True),
    Fault("write_through_data", "GW003", "3.weight", WRONG, raises=False),
    Fault("assignment_to_data", "GW003", "weight", WRONG, raises=False),
    Fault("descent_by_hand", "GW003", None, WRONG, raises=True, words="move the write after the backward"),
    Fault("foreach_write", "GW003", "3.weight", WRONG, raises=True),
    Fault("operator_with_a_schema", "GW003", None, WRONG, raises=True),
    Fault("embedding_with_max_norm", "GW003", "weight", WRONG, raises=True),
    Fault("custom_function", "GW003", None, WRONG, raises=True),
    Fault("index_among_several", "GW003", None, WRONG, raises=True),
    Fault("second_derivative", "GW003", None, WRONG, raises=True),
    Fault("inside_a_reentrant_checkpoint", "GW003", None, WRONG, raises=True),
    Fault("step_under_a_checkpoint", "GW002", "2.weight", WRONG, raises=False),
    Fault("step_under_a_checkpoint use_reentrant", "GW002", "2.weight", WRONG, raises=False),
    Fault("all_reduce_of_a_saved_tensor", "GW003", None, WRONG, raises=False, ranks=2),
    Fault("state_load", "GW003", "3.weight", WRONG, raises=True),
    Fault("step_between", "GW002", "3.weight", WRONG, raises=True),
    Fault("step_between foreach", "GW002", "3.weight", WRONG, raises=True),
    Fault("step_inside_the_closure_of_another", "GW002", "weight", WRONG, raises=True),
    Fault("step_under_a_scripted_model", "GW002", "0.weight", WRONG, raises=True),
    Fault("statistics_without_a_module", "GW004", None, WRONG, raises=False),
    Fault("graph_used_twice", "GW006", None, None, raises=True),
]


def check(train, fault):
    job = train("faults.py", *fault.command.split(), ranks=fault.ranks)
    assert job.statuses == [int(fault.raises)] * fault.ranks, job.stderr
    assert "gradwatch: note" not in job.stderr
    assert fault.words in job.stderr
    conflict = next(row for row in job.conflicts() if row["rank"] == fault.ranks - 1)
    lines = marked_lines("faults.py", fault.command.split()[0])
    assert job.errors[-1].count(f"{fault.rule} ") == 1, job.stderr
    assert (conflict["rule"], conflict["tensor"]) == (fault.rule, fault.tensor)
    assert (conflict["write_line"], conflict["backward_line"]) == (lines["written"], lines["needed"])
    if "saved" in lines:
        assert conflict["saved_line"] == lines["saved"]
    if fault.harm:
        assert conflict["harm"] == fault.harm


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.command)
def test_a_fault_is_reported_at_its_lines(train, fault):
    check(train, fault)


def test_an_assignment_to_a_slice_is_one_write(train):
    job = train("faults.py", "write_beside_the_saved_view")
    assert job.rows("SELECT cause, version FROM writes") == [{"cause": "inplace_op", "version": 1}]


@pytest.mark.parametrize("pytorch", ["current"], indirect=True)
def test_a_fused_step_is_reported_although_it_bumps_nothing(train):
    check(train, Fault("step_between fused", "GW002", "3.weight", WRONG, raises=False))


@pytest.mark.parametrize("pytorch", ["current"], indirect=True)
def test_a_fused_group_is_seen_beside_one_that_bumps(train):
    check(train, Fault("step_with_one_fused_group", "GW002", "1.weight", WRONG, False))


def test_the_broadcast_of_a_rebound_buffer_is_wrong_on_the_receiving_rank(train, pytorch):
    fault = Fault("buffer_that_is_rebound", "GW001", "scale", WRONG, pytorch.broadcast_bumps, ranks=2)
    check(train, fault)
