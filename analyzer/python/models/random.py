"""Only what hands back its arguments. The ranks may share a seed, so nothing here is known to differ between them."""

from typing import Any

from . import _gw


def choice(items: Any) -> Any:
    if not _gw.is_known(items) or not _gw.is_known(len(items)) or len(items) > 8:
        return items[_gw.unknown()]
    for item in items[1:]:
        if _gw.unknown():
            return item
    return items[0]


def sample(population: Any, k: Any) -> Any:
    return _gw.unknown_list(choice(population))


def choices(population: Any, *weights: Any, **options: Any) -> Any:
    return _gw.unknown_list(choice(population))
