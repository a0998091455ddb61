"""RMSprop, under the name of its home."""

from . import RMSprop as RMSprop
