"""Adam, under the name of its home."""

from . import Adam as Adam
