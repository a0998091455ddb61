"""Writes to tensors that a backward needs: GW001 to GW004, GW006 and GW009.

A *log* sees each tensor that is saved, and each write. Those that were hit by a write are *stale*. When a backward
needs a stale one, its harm is measured, and the facts go to the judge.

    log                   what a log offers
    native_log            the log in C++, of ../_native
    fallback/             a weaker one in Python, for a machine that cannot build that
    places, naming        the lines and the names behind the log's numbers
    writers               gives their cause to the writes of steps, state loads and DDP's broadcasts
    sharding              memory that is freed after the forward and filled again for the backward
    backward              follows each backward, and decides when to report
    graph, reads, harm    which nodes will run, what they read, and how wrong their gradients are
    stale                 from the facts of a stale save to a report
    checkpoints           the two runs of a checkpointed function
    recomputations        whether those differ, and why
    state                 what else than a tensor changed between them
    compiler              the in-place error inside torch.compile's own error
    lines, bytecode       find the line of a change that no op makes
"""

from __future__ import annotations

from .._native import build
from .._session import Refusal, Session
from . import compiler, sharding
from .backward import Backwards
from .checkpoints import Checkpoints
from .lines import LineWatch
from .log import Log
from .naming import Naming
from .native_log import NativeLog
from .places import Places
from .stale import Stories
from .writers import Writers


def attach(session: Session) -> None:
    places, naming, lines = Places(), Naming(session), LineWatch(session)
    stories = Stories(session, places, naming)
    log: Log
    try:
        log = NativeLog(build.load(), session, places, naming, lines)
    except build.Unavailable as reason:
        log = _fall_back(session, places, naming, reason)
        stories.sees_every_op = False
    naming.attach(log)
    Writers(session, log, naming).attach()
    backwards = Backwards(session, log, stories)
    session.loop.around_backward.append(backwards.observe)
    if isinstance(log, NativeLog):
        Checkpoints(session, log, backwards, lines).attach()
        sharding.attach(session, log)
        compiler.attach(session, backwards)


def _fall_back(session: Session, places: Places, naming: Naming, reason: build.Unavailable) -> Log:
    from .fallback import PythonLog

    if session.trace.options.protect:
        raise Refusal(f"--on-conflict protect needs the native write log, and {reason}")
    session.trace.note(
        f"the native write log is not available, because {reason}. Writes other than steps, state loads and "
        "broadcasts are seen only on audited steps, harm is not measured, and checkpoints and FSDP are not followed"
    )
    return PythonLog(session, places, naming)
