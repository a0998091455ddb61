import builtins
from typing import Any

from . import six as moves  # noqa: F401

_flat = True
PY2 = False
PY3 = True
string_types = (str,)
integer_types = (int,)
text_type = str
range = xrange = builtins.range
zip = builtins.zip
map = builtins.map


def iteritems(mapping: Any) -> Any:
    return iter(mapping.items())


def iterkeys(mapping: Any) -> Any:
    return iter(mapping.keys())


def itervalues(mapping: Any) -> Any:
    return iter(mapping.values())
