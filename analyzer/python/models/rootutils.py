from typing import Any

from . import _gw, os, sys
from .pathlib import Path

_SIGNS = (".project-root", "pyproject.toml", "setup.py", "setup.cfg", ".git")


def find_root(search_from: Any = ".", indicator: Any = None) -> Any:
    start = Path(search_from).resolve()
    for folder in [start, *start.parents]:
        if any(name in _SIGNS for name in _gw.list_folder(str(folder)) or ()):
            return folder
    return Path.cwd()


def setup_root(search_from: Any, indicator: Any = None, pythonpath: bool = False, **options: Any) -> Any:
    root = find_root(search_from)
    os.environ["PROJECT_ROOT"] = str(root)
    if pythonpath:
        sys.path.insert(0, str(root))
    return root
