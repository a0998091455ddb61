"""Part of timm.layers, under the name of its home."""

from . import *  # noqa: F403
