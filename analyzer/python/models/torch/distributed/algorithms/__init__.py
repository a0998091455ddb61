"""Additions to data-parallel training."""

from .join import Join as Join
