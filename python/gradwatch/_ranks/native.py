"""shim/ranks.c, as Python calls it."""

from __future__ import annotations

import os
from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_int64, c_uint64, c_void_p
from typing import NamedTuple

from .._sites import Site
from .._trace import Trace


class Handling(NamedTuple):
    """gw_gradient_handling"""

    elements: int
    combined_in_place: int
    combined_elsewhere: int
    unreduced_elements: int
    was_replaced: bool
    was_written: bool


class _Site(Structure):
    """gw_torch_place"""

    _fields_ = (("file", c_char_p), ("line", c_int))


_SIGNATURES = {
    "gw_torch_timeout": (c_double, c_void_p),
    "gw_torch_database": (c_char_p, c_void_p),
    "gw_torch_is_averaged_by_hand": (c_bool, c_int64, c_int64, c_int64, c_int64, c_bool, c_bool),
    "gw_torch_checksum": (None, c_void_p, c_int64, c_int64, c_char_p, c_char_p, c_uint64, POINTER(_Site)),
    "gw_torch_whereabouts": (None, c_void_p, c_int, POINTER(c_char_p), POINTER(_Site)),
}


def _encode(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="replace")


def _site(site: Site) -> _Site:
    return _Site(_encode(site[0]), site[1]) if site else _Site()


class Native:
    def __init__(self, trace: Trace) -> None:
        self._library, self._handle = trace.library, trace.handle
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        self.timeout: float | None = self._library.gw_torch_timeout(self._handle) or None
        database = self._library.gw_torch_database(self._handle)
        self.database_folder = os.path.dirname(os.fsdecode(database)) if database else None

    def is_averaged_by_hand(self, handling: Handling) -> bool:
        return bool(self._library.gw_torch_is_averaged_by_hand(*handling))

    def record_checksum(
        self, replicas: int, moment: int, model: str, tensor: str | None, value: int, site: Site
    ) -> None:
        names = _encode(model), _encode(tensor)
        self._library.gw_torch_checksum(self._handle, replicas, moment, *names, value, _site(site))

    def record_whereabouts(self, ranks: dict[int, tuple[str, Site]]) -> None:
        count = max(ranks, default=-1) + 1
        doings, places = (c_char_p * count)(), (_Site * count)()
        sites = {rank: _site(site) for rank, (_, site) in ranks.items()}  # they own the names of the files
        for rank, (doing, _) in ranks.items():
            doings[rank], places[rank] = _encode(doing), sites[rank]
        self._library.gw_torch_whereabouts(self._handle, count, doings, places)
