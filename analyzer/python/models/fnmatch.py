from typing import Any

from . import _gw


def fnmatch(name: Any, pattern: Any) -> Any:
    if not (_gw.is_known(name) and _gw.is_known(pattern)):
        return _gw.unknown()
    for sign in "\\.+(){}^$|":
        pattern = pattern.replace(sign, "\\" + sign)
    pattern = pattern.replace("*", ".*").replace("?", ".").replace("[!", "[^")
    return _gw.matches("^" + pattern + "$", name) is not None


fnmatchcase = fnmatch


def filter(names: Any, pattern: Any) -> Any:
    return [name for name in names if fnmatch(name, pattern)]
