from typing import Any

from .. import _gw

_flat = True
_stored: dict[str, Any] = {}


class ConfigStore:
    @staticmethod
    def instance() -> "ConfigStore":
        return ConfigStore()

    def store(self, name: str, node: Any, group: Any = None, package: Any = None, **options: Any) -> None:
        _stored[f"{group}/{name}" if group else name] = (node, package)


def __getattr__(name: str) -> Any:
    return _gw.unknown()
