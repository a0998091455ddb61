"""Additions to data-parallel training."""
