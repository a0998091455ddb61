from typing import Any

from . import _gw


class Thread:
    def __init__(
        self, group: Any = None, target: Any = None, name: Any = None, args: Any = (), kwargs: Any = None, **more: Any
    ) -> None:
        self._call = (target, args, kwargs or {})

    def run(self) -> None:
        target, arguments, keywords = self._call
        if target is not None:
            target(*arguments, **keywords)

    def start(self) -> None:
        """The caller goes on whether or not the thread ends."""
        if _gw.unknown():
            self.run()

    def is_alive(self, *arguments: Any, **options: Any) -> Any:
        return _gw.unknown()

    join = setDaemon = is_alive


class local:
    pass
