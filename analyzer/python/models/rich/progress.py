from typing import Any

from .. import _gw


def track(sequence: Any, *arguments: Any, **options: Any) -> Any:
    return sequence


class Progress:
    def __init__(self, *columns: Any, **options: Any) -> None:
        self.track = track

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()
