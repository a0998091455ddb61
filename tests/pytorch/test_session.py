"""A session opens and closes."""


def test_a_closed_session_leaves_pytorch_as_it_was_and_records_no_more(train, recorder_dir):
    job = train("reopened.py", recorder_dir, record=None)
    job.assert_quiet()
    assert job.outputs == ["[]\n"]
    steps = job.rows("SELECT count(*) AS steps FROM writes WHERE tensor = '0.weight' AND cause = 'optimizer_step'")
    assert steps == [{"steps": 2 + 3}]
    assert job.rows("SELECT status FROM runs") == [{"status": "ok"}] * 2
