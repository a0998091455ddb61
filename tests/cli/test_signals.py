"""`run` changes nothing about the signals that a job gets."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from traces import value, wait_until

# Real-time signals queue and do not merge, so each delivery shows. They are taken lowest first, also by `run`, so a
# higher one that comes through marks the end.
COUNTED, END = signal.SIGRTMIN + 1, signal.SIGRTMIN + 2
COUNTER = f"""
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [{COUNTED}, {END}])
if sys.argv[1:]:
    os.setpgid(0, 0)
print(os.getpid(), flush=True)
count = 0
while signal.sigwait([{COUNTED}, {END}]) == {COUNTED}:
    count += 1
print(count)
"""


@pytest.fixture
def start(build_dir, tmp_path):
    started = []

    def start_job(*job):
        command = [build_dir / "bin" / "gradwatch", "run", "--", *job]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True))
        return started[-1], int(started[-1].stdout.readline())

    yield start_job
    for launcher in started:
        launcher.kill()
        launcher.communicate()


def children_of(pid):
    def parent(stat):
        try:
            return int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            return None

    return [int(stat.parent.name) for stat in Path("/proc").glob("[0-9]*/stat") if parent(stat) == pid]


def signal_each(pid, number):
    for process in [*children_of(pid), pid]:
        os.kill(process, number)


@pytest.mark.parametrize(
    ("send", "leaves_group"), [(os.kill, False), (os.killpg, False), (signal_each, False), (os.killpg, True)]
)
def test_a_signal_arrives_once_however_it_is_sent(send, leaves_group, start):
    launcher, _ = start(sys.executable, "-c", COUNTER, *["leave"] * leaves_group)
    send(launcher.pid, COUNTED)
    launcher.send_signal(END)
    assert int(launcher.stdout.readline()) == 1


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_job_that_is_told_to_end_gives_its_status_and_its_trace(send, start, db):
    launcher, _ = start("sh", "-c", "trap 'exit 9' TERM; echo $$; while :; do sleep 0.05; done")
    send(launcher.pid, signal.SIGTERM)
    assert launcher.wait() == 9
    assert value(db, "SELECT status FROM runs") == "failed"


def test_killing_run_kills_the_job(start):
    launcher, job = start("sh", "-c", "echo $$; exec sleep 1000")
    launcher.kill()
    wait_until(lambda: not Path(f"/proc/{job}/exe").exists())


def test_the_job_inherits_what_it_would_without_run(build_dir, tmp_path):
    def inherited(*launcher):
        script = 'trap "" HUP CHLD; "$@" grep "^Sig[BI]" /proc/self/status; "$@" ls /proc/self/fd <&-'
        return subprocess.check_output(["bash", "-c", script, "bash", *launcher], cwd=tmp_path)

    assert inherited(build_dir / "bin" / "gradwatch", "run", "--") == inherited()
