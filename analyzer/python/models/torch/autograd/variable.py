"""Variable, under the name of its home."""

from . import Variable as Variable
