from typing import Any

from .. import _gw


def import_module(name: Any, package: Any = None) -> Any:
    if _gw.is_known(name) and name.startswith("."):
        rest = name.lstrip(".")
        base = package.rsplit(".", len(name) - len(rest) - 1)[0]
        name = base + "." + rest if rest else base
    return _gw.import_module(name)


def reload(module: Any) -> Any:
    return module
