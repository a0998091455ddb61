"""Numbers the places in the job where tensors are saved and written, since the log keeps one for each of those."""

from __future__ import annotations

from typing import NamedTuple

from .._sites import Site
from .log import Place


class Where(NamedTuple):
    site: Site
    forward: Site = None  # the outermost one around it


class Places:
    def __init__(self) -> None:
        self._all = [Where(None)]
        self._numbers = {Where(None): 0}

    def number(self, site: Site, forward: Site = None) -> Place:
        where = Where(site, forward)
        if where not in self._numbers:
            self._numbers[where] = len(self._all)
            self._all.append(where)
        return self._numbers[where]

    def __getitem__(self, place: Place) -> Where:
        return self._all[place] if place < len(self._all) else self._all[0]
