"""Collectives that have a gradient."""

from .functional import *  # noqa: F403
