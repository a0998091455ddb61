"""The profiler, which only watches."""

from typing import Any

from ._common import InertScope, data

profile = record_function = emit_nvtx = InertScope


def __getattr__(name: str) -> Any:
    return data()
