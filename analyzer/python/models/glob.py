"""Only code and configs are looked for. Data arrives after the project is checked out."""

from typing import Any

from . import _gw
from .fnmatch import fnmatch
from .os.path import fspath, join


def glob(pathname: Any, *, recursive: bool = False, root_dir: Any = None) -> Any:
    pattern = fspath(pathname)
    if root_dir is not None or not _gw.is_known(pattern) or not pattern.endswith((".py", ".yaml", ".yml")):
        return _gw.unknown()
    parts = [part for part in pattern.split("/") if part]
    return _matches("/" if pattern.startswith("/") else "", parts, recursive) or _gw.unknown()


iglob = glob


def _matches(path: str, parts: list[str], recursive: bool) -> list[str]:
    if not parts:
        return [path] if _gw.is_file(path) else []
    if not any(sign in parts[0] for sign in "*?["):
        return _matches(join(path, parts[0]), parts[1:], recursive)
    descends = recursive and parts[0] == "**"
    found = _matches(path, parts[1:], recursive) if descends else []
    for name in _gw.list_folder(path or ".") or []:
        if not name.startswith(".") and fnmatch(name, parts[0]):
            found.extend(_matches(join(path, name), parts if descends else parts[1:], recursive))
    return found
