from typing import Any

from .. import _gw


class Version:
    def __init__(self, text: Any) -> None:
        found = _gw.matches(r"^v?(\d+(\.\d+)*)", str(text))
        self.release: Any = _gw.unknown()
        self.base_version: Any = _gw.unknown()
        if _gw.is_known(found) and found is not None:
            self.base_version = found[2][0]
            self.release = tuple([int(part) for part in self.base_version.split(".")])
        self.major, self.minor, self.micro = self._key = (self.release + (0, 0))[:3]
        self.version = self.release

    def _order(self, other: Any) -> Any:
        other = other if _gw.is_known(other) and isinstance(other, Version) else Version(other)
        if not (_gw.is_known(self.release) and _gw.is_known(other.release)):
            return _gw.unknown()
        return 0 if self._key == other._key else -1 if self._key < other._key else 1

    def __str__(self) -> Any:
        return self.base_version

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()

    def __eq__(self, other: Any) -> Any:
        return self._order(other) == 0

    def __lt__(self, other: Any) -> Any:
        return self._order(other) < 0

    def __le__(self, other: Any) -> Any:
        return self._order(other) <= 0

    def __gt__(self, other: Any) -> Any:
        return self._order(other) > 0

    def __ge__(self, other: Any) -> Any:
        return self._order(other) >= 0


parse = Version
