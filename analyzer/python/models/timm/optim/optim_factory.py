"""Part of timm.optim, under the name of its home."""

from . import *  # noqa: F403
