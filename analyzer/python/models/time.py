from typing import Any

from . import _gw


def time() -> Any:
    return _gw.unknown_for_each_rank()


time_ns = monotonic = monotonic_ns = perf_counter = perf_counter_ns = process_time = time
