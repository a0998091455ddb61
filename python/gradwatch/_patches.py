"""Changes to PyTorch's attributes that can all be taken back."""

from __future__ import annotations

from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []

    def set(self, owner: Any, name: str, value: Any) -> None:
        original = vars(owner).get(name, _ABSENT)
        setattr(owner, name, value)
        self._made.append((owner, name, original, value))

    def undo(self) -> None:
        """A patch that someone else has since replaced or wrapped stays, so that theirs is not lost."""
        while self._made:
            owner, name, original, value = self._made.pop()
            if vars(owner).get(name) is not value:
                continue
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)
