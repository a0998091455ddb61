"""Part of torch.utils.data, under the name of its home."""

from . import *  # noqa: F403
