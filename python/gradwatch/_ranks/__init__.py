"""What goes wrong between ranks. No collective is added: the ranks see each other through files, or in the trace.

GW007, ranks that disagree on a collective:
    collectives   observes process groups                 order        numbers the calls, and compares neighbours
    team          this rank's part, and the report        watch        the thread for a job that hangs
    boards        the files                               calls        what a call looks like there
    whereabouts   statuses, and deadlocks                 divergence   the words
GW005, GW008 and GW010, around DDP's reducer:
    reducers      observes wrappers and backwards         replica      the model of one reducer
    unreduced     judges steps                            suspicion    waits for local SGD, and asks the other ranks
    exchanges     what the job averaged itself            causes       the words
    errors        explains the reducer's errors           drift        checksums for the trace
"""

from __future__ import annotations

import torch

from .._session import Session


def attach(session: Session) -> None:
    if not torch.distributed.is_available():
        return
    from .collectives import Collectives
    from .drift import Drift
    from .native import Native
    from .reducers import Reducers
    from .unreduced import Unreduced

    native = Native(session.trace)
    collectives = Collectives(session, native)
    reducers = Reducers(session, collectives)
    unreduced = Unreduced(session, native, collectives, reducers)
    unreduced.before_step.append(Drift(session, native, reducers).before_step)
    collectives.attach()
    reducers.attach()
    session.loop.around_step.append(unreduced.observe_step)
