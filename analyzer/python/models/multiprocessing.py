from typing import Any

from . import _gw
from . import multiprocessing as _this
from .threading import Thread


class Process(Thread):
    def start(self) -> None:
        """The parent sees none of the child's changes."""
        if _gw.unknown():
            self.run()
            _gw.exit()

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()


def get_context(method: Any = None) -> Any:
    return _this
