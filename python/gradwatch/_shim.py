"""The C library's interface, as shim/shim.h declares it."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_uint32, c_void_p
from enum import Enum, IntEnum
from typing import Any


class Cause(str, Enum):
    """Those of rules/records/causes.def that Python observes. Their numbers come from there."""

    DDP_BUFFER_BROADCAST = "ddp_buffer_broadcast"
    DDP_INITIAL_SYNC = "ddp_initial_sync"
    OPTIMIZER_STEP = "optimizer_step"
    INPLACE_OP = "inplace_op"
    RUNNING_STATS_UPDATE = "running_stats_update"
    LOAD_STATE = "load_state"
    UNTRACKED_WRITE = "untracked_write"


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
        ("protect", c_bool),
        ("cpu_requested", c_bool),
    )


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
    "gw_torch_cause": (c_int, c_char_p),
    "gw_torch_write": (None, c_void_p, c_int64, c_uint32, c_uint32, c_int, c_int64, c_bool),
    "gw_torch_position": (c_void_p, c_void_p),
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
