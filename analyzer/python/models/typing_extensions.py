from . import _gw, typing


def __getattr__(name: str) -> object:
    return getattr(typing, name, _gw.unknown())
