"""The registry of networks."""

from . import register_model as register_model
