"""The profiler's older names."""

from .._common import InertScope

profile = record_function = emit_nvtx = InertScope
