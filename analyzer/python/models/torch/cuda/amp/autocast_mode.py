"""autocast, under the name of its home."""

from . import autocast as autocast
