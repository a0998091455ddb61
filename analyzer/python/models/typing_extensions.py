from . import typing


def __getattr__(name: str) -> object:
    return getattr(typing, name)
