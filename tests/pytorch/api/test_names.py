"""What models are called."""

import pytest

pytestmark = pytest.mark.parametrize("pytorch", ["old"], indirect=True)

CASES = {
    "alone": ("only = make()", "only", "Sequential"),
    "variables": ("online = make(); target = copy.deepcopy(online)", "online, target", "online target"),
    "attributes": (
        "agent = type('Agent', (), {})(); agent.actor, agent.critic = make(), make()",
        "agent.critic, agent.actor",
        "agent.critic agent.actor",
    ),
    "containers": (
        "nets = {'left': make(), 'rest': [make()]}",
        "nets['left'], *nets['rest']",
        "nets['left'] nets['rest'][0]",
    ),
    "wrapped": (
        "torch.distributed.init_process_group('gloo'); wrap = nn.parallel.DistributedDataParallel\n"
        "g = wrap(make(), broadcast_buffers=False); d = wrap(make(), broadcast_buffers=False)",
        "g, d",
        "g d",
    ),
    "loop variable": ("first = make()\nfor last in (first, make()): pass", "first, last", "first last"),
}


def models_in(job):
    return [row["model"] for row in job.conflicts()[::2]]


@pytest.mark.parametrize("case", CASES)
def test_models_of_one_class_are_told_apart_as_the_user_does(script, case):
    making, spoiled, expected = CASES[case]
    job = script(f"{making}\nlist(map(spoil, [{spoiled}]))", record="cheap")
    assert models_in(job) == expected.split()


def test_a_functions_locals_name_models_and_are_not_kept_alive(script):
    body = """
        import weakref

        def main():
            student, teacher, batch = make(), make(), torch.ones(3)
            spoil(teacher)
            spoil(student)
            reference = weakref.ref(batch)
            del batch
            show(reference() is None)

        main()
    """
    job = script(body, record="cheap")
    assert models_in(job) == ["teacher", "student"] and job.shown == [[True]]


def test_one_variable_for_several_models_is_numbered(script):
    job = script("for fold in range(3):\n    net = make()\n    spoil(net)", record="cheap")
    assert models_in(job) == ["Sequential", "net", "net#2"]


def test_the_search_for_a_name_runs_none_of_the_jobs_code(script):
    body = """
        class Touchy(dict):
            def __getattribute__(self, name):
                os._exit(9)

        config, a, b = [Touchy(x=1)], [[make()]], make()
        spoil(a[0][0])
    """
    assert models_in(script(body, record="cheap")) == ["a[0][0]"]
