"""Part of torch.distributions, under the name of its home."""

from . import *  # noqa: F403
