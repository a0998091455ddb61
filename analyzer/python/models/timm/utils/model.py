"""Part of timm.utils, under the name of its home."""

from . import *  # noqa: F403
