"""What a run on two ranks says of each program in c/, and of each variation in variations.c."""

import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "c"
LIBRARY = PROGRAMS / "unseen/library.c"
VARIATIONS = Path(__file__).with_name("variations.c")


def line_of(name, text):
    (number,) = (n for n, line in enumerate((PROGRAMS / name).read_text().splitlines(), 1) if text in line)
    return number


def fixes(job):
    """Those in the job's own warnings, by their first words."""
    return list(dict.fromkeys(re.findall(r"^  fix: (\w+ \w+ \w+)", job.stderr, re.M)))


def warnings_of_rank_1(job):
    return re.findall(r"^gradwatch: warning: rank 1: (.*)", job.stderr, re.M)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("accumulate_flag.c", []),
        ("accumulate_flag.c", ["-DNESTED"]),
        ("manual_flat_all_reduce.c", []),
        ("unseen/averages_gradients.c", [LIBRARY]),
        ("unseen/detaches_state.c", [LIBRARY]),
        ("use_after_scope.c", ["-DRETAIN"]),
    ],
)
def test_correct_programs_are_not_accused(train, name, flags):
    job = train(PROGRAMS / name, flags=flags)
    assert (job.status, job.rules, warnings_of_rank_1(job)) == (0, set(), [])


@pytest.mark.parametrize(
    ("name", "arguments", "rule"),
    [
        ("data_dependent_branch.c", [], "GW007"),
        ("start_step_rank0.c", ["5"], "GW007"),
        ("gw002_no_fix.c", [], "GW002"),
        ("tensor_count.c", [], "GW002"),
    ],
)
def test_programs_that_end_their_job_get_their_rule(train, name, arguments, rule):
    job = train(PROGRAMS / name, arguments=arguments)
    assert job.status != 0
    assert rule in job.rules


@pytest.mark.parametrize("name", ["logs_the_model.c", "op_before_the_loss.c", "runs_backward.c"])
def test_a_run_sees_through_code_that_check_cannot(train, tmp_path, name):
    rest = tmp_path / "rest.c"
    rest.write_text("void log_model(void *m) {}\nvoid *rearrange(void *x) { return x; }\n")
    assert train(PROGRAMS / "unseen" / name, LIBRARY, rest).rules == {"GW001"}


def test_averaging_one_row_is_not_enough(train):
    job = train(PROGRAMS / "unseen/averages_one_row.c")
    assert job.rules == {"GW005"}
    assert "do not cover all of the gradient of weight" in job.stderr


def test_a_layer_unfrozen_after_wrapping_needs_a_new_wrapper(train):
    job = train(PROGRAMS / "unseen/unfrozen_after_wrapping.c")
    assert job.rules == {"GW005"}
    assert fixes(job) == ["wrap the model"]


def test_unused_parameters_are_named_once_with_the_fixes_that_fit(train, gradwatch):
    job = train(PROGRAMS / "unused_parameter.c")
    assert job.status != 0
    assert job.rows("SELECT rule, write_line, detail FROM conflicts WHERE rank = 1") == [
        ("GW005", line_of("unused_parameter.c", "gw_optim_step"), "No gradient reached aux.weight, aux.bias.")
    ]
    assert fixes(job) == ["freeze the unused", "let DDP look", "make the loss"]
    assert "Nothing fails" not in gradwatch("explain").stdout


def test_replicas_that_a_hand_written_optimizer_drives_apart_are_found(train):
    assert train(PROGRAMS / "own_optimizer_unreduced.c").rules == {"GW010"}


def test_a_tensor_used_after_its_scope_is_named(train):
    name = "use_after_scope.c"
    job = train(PROGRAMS / name)
    used, made, ended = (rf"\S*{name}:{line_of(name, text)}" for text in ("gw_add(", "gw_detach(", "gw_scope_end("))
    assert job.status != 0
    assert re.search(
        rf"{used}: gw_add: .*`b` .* \[2, 4\] tensor from gw_detach at {made}, freed by gw_scope_end at {ended}",
        job.stdout,
    )
    assert "step 1" not in job.stdout
    assert job.rows("SELECT DISTINCT rule, write_line FROM conflicts") == [("GW011", line_of(name, "gw_add("))]


def test_a_load_that_matches_nothing_fails_and_says_what_would_match(train):
    job = train(PROGRAMS / "load_matches_nothing.c")
    assert "status 0" not in job.stdout
    assert "Missing keys: backbone.0.weight and 1 more" in job.stdout
    assert 'gw_module_child(module, "backbone")' in job.stdout


def test_labels_can_be_masked_and_indexed(train):
    job = train(PROGRAMS / "int64_labels.c")
    assert (job.status, job.stdout) == (0, "")


@pytest.mark.parametrize(
    ("name", "call", "words"),
    [
        ("all_reduce_in_graph.c", "gw_broadcast_(", "is not differentiated"),
        ("step_without_gradients.c", "gw_optim_step(", "dropped after the backward"),
    ],
)
def test_silent_mistakes_get_one_warning(train, name, call, words):
    job = train(PROGRAMS / name)
    (warning,) = warnings_of_rank_1(job)
    assert job.status == 0
    assert f"{name}:{line_of(name, call)}: " in warning
    assert words in warning


@pytest.mark.parametrize(
    "variation",
    [
        "gathers_and_sets",
        "flat_buffer",
        "row_by_row",
        "adds_the_difference",
        "own_optimizer",
        "sharded_update",
        "rank_0_evaluates",
        "reduces_the_loss",
        "skips_a_batch",
    ],
)
def test_correct_variations_are_not_accused(train, variation):
    job = train(VARIATIONS, arguments=[variation])
    assert (job.status, job.rules, warnings_of_rank_1(job)) == (0, set(), [])


@pytest.mark.parametrize(
    ("variation", "rules", "words"),
    [
        ("logs_and_clips", {"GW005"}, "without gradient sync"),
        ("forgets_to_write_back", {"GW005"}, "without gradient sync"),
        ("forgets_the_bias", {"GW005"}, "the gradient of 0.bias"),
        ("adds_a_layer", {"GW005"}, "was added or replaced after the model was wrapped"),
        ("adds_own_noise", {"GW010"}, ""),
        ("rank_0_loads_late", {"GW010"}, ""),
        ("own_optimizer_bypasses", {"GW010"}, ""),
        ("sets_local_gradients", {"GW010"}, ""),
        ("parts_in_the_last_step", {"GW010"}, ""),
        ("steps_another_model", set(), "no backward has reached its parameters"),
    ],
)
def test_faulty_variations_are_found(train, variation, rules, words):
    job = train(VARIATIONS, arguments=[variation])
    assert (job.status, job.rules) == (0, rules)
    assert words in job.stderr


def test_a_loss_that_leaves_parameters_out_is_reported_at_the_next_forward_if_no_step_comes(train):
    job = train(VARIATIONS, arguments=["loss_ignores_the_output"])
    assert (job.status, job.rules) == (1, {"GW005"})
    assert "No gradient reached 0.weight" in job.stderr
    assert fixes(job) == ["freeze the unused", "make the loss"]


def test_an_ignore_comment_quiets_the_warning_and_keeps_the_record(train, tmp_path):
    source = tmp_path / "ignored.c"
    text = (PROGRAMS / "unseen/averages_one_row.c").read_text()
    source.write_text(text.replace("gw_optim_step(o);", "gw_optim_step(o); // gradwatch: ignore[GW005]"))
    job = train(source, flags=[f"-I{PROGRAMS}/unseen"])
    assert (job.rules, warnings_of_rank_1(job)) == ({"GW005"}, [])
