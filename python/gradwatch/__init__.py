"""Finds, explains and prevents gradients that a write between a forward and its backward spoils.

    with gradwatch.watch(on_conflict="protect") as session:
        train()
    for conflict in session.conflicts:
        print(conflict.rule, conflict.harm, conflict.explanation)

Modules whose names begin with an underscore are private; `_session` has their map.
"""

__all__ = ["Conflict", "ConflictWarning", "Session", "watch"]

TYPE_CHECKING = False  # every Python of a recorded job imports this file, so the API loads on first use
if TYPE_CHECKING:
    from ._api import Session, watch
    from ._conflict import Conflict
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'gradwatch' has no attribute {name!r}")
        from . import _api

        return getattr(_api, name)

    def __dir__():
        return __all__


del TYPE_CHECKING


class ConflictWarning(RuntimeWarning):
    """A gradient may be wrong, or ranks have parted ways, and PyTorch raises no error for it."""
