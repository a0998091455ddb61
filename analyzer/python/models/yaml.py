from typing import Any

from . import _gw


def load(stream: Any, Loader: Any = None) -> Any:
    if not _gw.is_known(stream):
        return _gw.unknown()
    return _gw.parse_yaml(stream if isinstance(stream, str) else stream.read())


safe_load = full_load = unsafe_load = load
