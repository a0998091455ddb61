"""`gradwatch run` and `watch()` put this folder on PYTHONPATH, so every Python of the job runs this file first.

The folder above the package stays off the path. It may be the site-packages of another environment than the job's.
"""

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader


def _import_package() -> None:
    folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    loader = SourceFileLoader("gradwatch", os.path.join(folder, "__init__.py"))
    package = sys.modules["gradwatch"] = type(sys)("gradwatch")
    package.__spec__ = ModuleSpec("gradwatch", loader, origin=loader.path, is_package=True)
    package.__spec__.submodule_search_locations = package.__path__ = [folder]
    package.__file__, package.__loader__, package.__package__ = loader.path, loader, "gradwatch"
    loader.exec_module(package)


def _start() -> None:
    if "gradwatch" not in sys.modules:
        _import_package()
    from gradwatch import _startup

    _startup.watch_for_torch()
    _startup.run_shadowed_sitecustomize()


_start()
