"""Part of timm.scheduler, under the name of its home."""

from . import *  # noqa: F403
