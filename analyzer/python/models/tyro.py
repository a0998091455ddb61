from typing import Any

from . import _gw, _signatures


def cli(function: Any, *, args: Any = None, default: Any = None, **options: Any) -> Any:
    if not _gw.is_known(function):
        return _gw.unknown()
    named, rest = _signatures.command_line(args)
    if default is not None:
        return _signatures.fill(function, named, default=default)
    return _signatures.call(function, named, rest)
