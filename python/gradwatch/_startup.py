"""Runs in every Python process of the job, so it imports next to nothing and does nothing until torch is imported."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # importing `typing` would double the start-up time of a bare interpreter
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType

_USAGE_ERROR = 2
_NOTE = "gradwatch: note: "


def say(text: str) -> None:
    """Writes a whole message at once, so that those of several ranks do not interleave. A note also goes to the
    sessions of `watch()`."""
    if text.startswith(_NOTE):
        from ._listeners import tell_once

        tell_once("note", text[len(_NOTE) :])
    try:
        sys.stderr.write(text + "\n")
        sys.stderr.flush()
    except (AttributeError, OSError, ValueError):  # the job has closed or dropped its stderr
        return


class _ImportWatcher:
    """Calls back when one module has been imported. The usual finders still find it."""

    def __init__(self, name: str, callback: Callable[[], None]) -> None:
        self._name = name
        self._callback = callback

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self._follow(spec)
                return spec
        return None

    def cancel(self) -> None:
        # A new list, because another thread may be searching the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def _follow(self, spec: ModuleSpec) -> None:
        execute = getattr(spec.loader, "exec_module", None)
        if execute is None:
            return

        def execute_and_call_back(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == self._name and self in sys.meta_path:
                self.cancel()
                self._callback()

        spec.loader.exec_module = execute_and_call_back  # type: ignore[method-assign,union-attr]


def when_imported(name: str, callback: Callable[[], None]) -> Callable[[], None]:
    """Returns a function that cancels the wait."""
    watcher = _ImportWatcher(name, callback)
    if name in sys.modules:
        callback()
    else:
        sys.meta_path.insert(0, watcher)
    return watcher.cancel


def _open_session() -> None:
    from ._session import Refusal, Session

    try:
        session = Session()
    except Refusal as refusal:
        say(f"gradwatch: {refusal}")
        raise SystemExit(_USAGE_ERROR) from None
    if not os.environ.get("GRADWATCH_RUN_ID"):  # so that a launcher's workers share one run
        os.environ["GRADWATCH_RUN_ID"] = os.fsdecode(session.trace.options.run_id)


def _attach() -> None:
    try:
        _open_session()
    except Exception as error:
        say(f"gradwatch: note: this process is not recorded, because the recorder could not attach: {error!r}")


def watch_for_torch() -> None:
    when_imported("torch", _attach)


def run_shadowed_sitecustomize() -> None:
    """Python runs only the first `sitecustomize` on its path, and the system or the user may have one too."""
    ours = "../_startup.py"  # of any installation of gradwatch
    others = [folder for folder in sys.path if not (folder.endswith("_boot") and os.path.isfile(f"{folder}/{ours}"))]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)
