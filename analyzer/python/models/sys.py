from typing import Any

from . import _gw


class _CommandLine(list[Any]):
    """Words that the user chooses. An option parser varies the options that they do not name."""

    def __getitem__(self, index: Any) -> Any:
        words = list(self)
        if isinstance(index, slice):
            return _CommandLine(words[index])
        return words[index] if index < len(words) else _gw.unknown()


class _Version(tuple[int, ...]):
    major = 3
    minor = 11
    micro = 0


argv = _CommandLine([_gw.script_path(), *(_gw.arguments() or [])])
path: list[Any] = []
modules = _gw.imported_modules()
platform = "linux"
maxsize = 9223372036854775807
version_info = _Version((3, 11, 0))


def exit(status: Any = None) -> None:
    _gw.exit()
