"""Gone since 2.0, and still imported."""

from . import inf as inf

string_classes = (str, bytes)
int_classes = int
