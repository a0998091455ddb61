"""The collectives, under the names of their home."""

from . import *  # noqa: F403
from . import ProcessGroup, group


def _get_default_group() -> ProcessGroup:
    return group.WORLD
