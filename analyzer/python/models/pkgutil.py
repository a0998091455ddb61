from typing import Any

from . import _gw
from .collections import namedtuple
from .os.path import join

ModuleInfo = namedtuple("ModuleInfo", "module_finder name ispkg")


def _modules(folders: Any, prefix: str, descends: bool) -> Any:
    if folders is None or not _gw.is_known(folders):
        return _gw.unknown()
    found = []
    for folder in folders:
        for name in _gw.list_folder(folder) or []:
            if name.endswith(".py") and name != "__init__.py":
                found.append(ModuleInfo(_gw.unknown(), prefix + name[:-3], False))
            elif _gw.is_file(join(folder, name, "__init__.py")):
                found.append(ModuleInfo(_gw.unknown(), prefix + name, True))
                if descends:
                    found.extend(_modules([join(folder, name)], prefix + name + ".", descends))
    return found


def iter_modules(path: Any = None, prefix: str = "") -> Any:
    return _modules(path, prefix, descends=False)


def walk_packages(path: Any = None, prefix: str = "", onerror: Any = None) -> Any:
    return _modules(path, prefix, descends=True)
