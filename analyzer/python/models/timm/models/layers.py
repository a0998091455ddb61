"""The layers, under their older name."""

from ..layers import *  # noqa: F403
