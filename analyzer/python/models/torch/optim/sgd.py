"""SGD, under the name of its home."""

from . import SGD as SGD
