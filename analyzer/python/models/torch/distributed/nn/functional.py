"""Collectives that have a gradient."""

from typing import Any

from .... import _gw
from .. import _collective


def all_gather(tensor: Any, group: Any = None) -> Any:
    _collective("all_gather", group, False)
    return _gw.unknown_list(_gw.agree(_gw.compute("all_gather", tensor)))


def all_reduce(tensor: Any, op: Any = None, group: Any = None) -> Any:
    _collective("all_reduce", group, False)
    return _gw.agree(_gw.compute("all_reduce", tensor))


def broadcast(tensor: Any, src: Any, group: Any = None) -> Any:
    _collective("broadcast", group, False)
    return _gw.agree(_gw.compute("broadcast", tensor))
