"""Logging to TensorBoard."""

from .._common import InertScope

SummaryWriter = InertScope
