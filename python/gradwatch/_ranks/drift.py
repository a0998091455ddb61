"""GW010: records checksums of the parameters that should be replicas. The merge of the ranks' traces compares them.

They are taken just before an optimizer step, when a job that perturbs its weights for a pass, as SAM does, has put them
back, and one that shards its update has shared the result. The ranks' checksums are matched by the number of the
group's next collective, which is the same moment on every rank even where they have made different numbers of steps.
"""

from __future__ import annotations

import zlib

from .._internals import is_capturing
from .._session import Session
from .._sites import Site
from . import checksums
from .native import Native
from .order import Group
from .reducers import Reducers
from .replica import Replica


def _is_due(count: int) -> bool:
    """0 to 8, then four times in each doubling: 10, 12, 14, 16, 20, 24 and so on."""
    return count % (1 << max(count.bit_length() - 3, 0)) == 0


class Drift:
    def __init__(self, session: Session, native: Native, reducers: Reducers) -> None:
        self._session, self._native, self._reducers = session, native, reducers
        reducers.after_backward.append(self._follow_backward)

    def before_step(self, replicas: list[Replica], site: Site) -> None:
        for replica in replicas:
            group = self._reducers.group_of(replica)
            moment = replica.checked_at if group is None else group.number()
            if group is not None and moment != replica.checked_at:  # not between the steps of two optimizers
                replica.checked_at = moment
                if _is_due(replica.rounds):
                    self._record(replica, group, moment, site)
                replica.rounds += 1

    def _follow_backward(self, replica: Replica, site: Site) -> None:
        """For a job that updates its parameters by hand. It may make no collective at all."""
        group = None if self._session.loop.has_optimizer else self._reducers.group_of(replica)
        if group is not None:
            if _is_due(replica.rounds):
                self._record(replica, group, group.number() + replica.rounds, site)
            replica.rounds += 1

    def _record(self, replica: Replica, group: Group, moment: int, site: Site) -> None:
        if replica.averages_parameters or replica.is_suspected or is_capturing():
            return
        parameters = list(filter(checksums.can_sum, replica.parameters))
        names = [replica.names[id(parameter)] for parameter in parameters]
        identity = group.key << 31 | zlib.crc32(repr((replica.born_at, names)).encode()) >> 1
        model = self._session.models.label(replica.module)

        def record(sums: list[int]) -> None:
            for name, value in zip(names, sums):
                self._native.record_checksum(identity, moment, model, name, value, site)

        self._session.audits.read_later(checksums.sums_of_all(parameters), record)
