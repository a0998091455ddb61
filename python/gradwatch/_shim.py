"""The C library's interface, as shim/shim.h declares it."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_uint32, c_void_p
from enum import IntEnum
from typing import Any


class Cause(IntEnum):
    """gw_cause"""

    UNSEEN = 0
    DDP_BUFFER_BROADCAST = 1
    DDP_INITIAL_SYNC = 2
    OPTIMIZER_STEP = 3
    INPLACE_OP = 4
    RUNNING_STATS_UPDATE = 5
    LOAD_STATE = 6
    UNTRACKED_WRITE = 7


class Event(IntEnum):
    """gw_event_kind"""

    FORWARD = 1
    BACKWARD = 2
    STEP = 3
    COLLECTIVE = 4


class Options(ctypes.Structure):
    """gw_torch_options"""

    _fields_ = (
        ("full_first_step", c_int64),
        ("full_last_step", c_int64),
        ("run_id", c_char_p),
        ("refusal", c_char_p),
        ("stop", c_bool),
        ("cpu_requested", c_bool),
    )


# Arrays of int64_t are passed as packed bytes, which is far quicker than building ctypes arrays. The call that is
# made most often leaves its arguments to the default conversions, which are quicker still.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "gw_torch_new": (c_void_p, c_int, c_int, POINTER(Options)),
    "gw_torch_open": (c_char_p, c_void_p, c_int, c_int, c_char_p),
    "gw_torch_set_rank": (None, c_void_p, c_int, c_int, c_char_p),
    "gw_torch_count_audit": (None, c_void_p),
    "gw_torch_note": (None, c_void_p, c_char_p),
    "gw_torch_give_up": (None, c_void_p, c_char_p),
    "gw_torch_error": (None, c_void_p, c_char_p, c_int, c_char_p),
    "gw_torch_close": (None, c_void_p, c_bool),
    "gw_torch_site": (c_uint32, c_void_p, c_char_p, c_int),
    "gw_torch_label": (c_uint32, c_void_p, c_char_p, c_char_p, c_char_p, c_int),
    "gw_torch_writes": (c_int64,),
    "gw_torch_event": (c_int64, c_void_p, c_int, c_uint32, c_uint32, c_int64),
    "gw_torch_latest_rows": (c_char_p, c_void_p),
    "gw_torch_listen": (None, c_void_p, c_bool),
    "gw_torch_pin": (None, c_char_p, c_char_p),
    "gw_torch_report": (c_bool, c_void_p, c_char_p, POINTER(c_char_p)),
}


def load() -> ctypes.PyDLL:
    """A PyDLL keeps the interpreter's lock during its calls, which the library relies on."""
    library = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "libgradwatch_torch_shim.so"))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        if arguments:
            function.argtypes = arguments
    return library
