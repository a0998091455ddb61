from typing import Any

from . import _gw, os
from .glob import glob


class Path:
    def __init__(self, *parts: Any) -> None:
        text = os.path.join("", *parts)
        if _gw.is_known(text):
            root = "/" if text.startswith("/") else ""
            text = root + "/".join([part for part in text.split("/") if part not in ("", ".")]) or "."
        self._text = text

    def __str__(self) -> Any:
        return self._text

    __fspath__ = as_posix = __str__

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, Path) and self._text == other._text

    def __lt__(self, other: Any) -> Any:
        return self._text < other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __getattr__(self, name: str) -> Any:
        """What changes files, or asks about them."""
        return _gw.unknown()

    def joinpath(self, *parts: Any) -> "Path":
        return Path(self._text, *parts)

    __truediv__ = joinpath

    def __rtruediv__(self, other: Any) -> "Path":
        return Path(other, self._text)

    @staticmethod
    def cwd() -> "Path":
        return Path(_gw.current_folder())

    @staticmethod
    def home() -> "Path":
        return Path(_gw.unknown())

    @property
    def name(self) -> Any:
        return os.path.basename(self._text)

    @property
    def stem(self) -> Any:
        return os.path.splitext(self.name)[0]

    @property
    def suffix(self) -> Any:
        return os.path.splitext(self.name)[1]

    @property
    def parent(self) -> "Path":
        return Path(os.path.dirname(self._text))

    @property
    def parents(self) -> Any:
        if not _gw.is_known(self._text):
            return _gw.unknown()
        return [] if self._text in ("/", ".") else [self.parent, *self.parent.parents]

    @property
    def parts(self) -> Any:
        if not _gw.is_known(self._text):
            return _gw.unknown()
        return tuple([part or "/" for part in self._text.split("/")])

    def with_name(self, name: Any) -> "Path":
        return self.parent.joinpath(name)

    def with_suffix(self, suffix: Any) -> "Path":
        return self.with_name(self.stem + suffix)

    def resolve(self, strict: bool = False) -> "Path":
        return Path(os.path.abspath(self._text))

    absolute = resolve

    def expanduser(self) -> "Path":
        return Path(os.path.expanduser(self._text))

    def relative_to(self, other: Any) -> "Path":
        return Path(os.path.relpath(self._text, other))

    def is_absolute(self) -> Any:
        return os.path.isabs(self._text)

    def exists(self) -> Any:
        return os.path.exists(self._text)

    def is_file(self) -> Any:
        return os.path.isfile(self._text)

    def is_dir(self) -> Any:
        return os.path.isdir(self._text)

    def open(self, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        return open(self._text, mode)

    def read_text(self, *arguments: Any, **options: Any) -> Any:
        return _gw.read_text(self._text)

    def iterdir(self) -> Any:
        names = os.listdir(self._text)
        return [self / name for name in names] if _gw.is_known(names) else names

    def glob(self, pattern: Any) -> Any:
        paths = glob(self / pattern, recursive=True)
        return [Path(path) for path in paths] if _gw.is_known(paths) else paths

    def rglob(self, pattern: Any) -> Any:
        return self.glob("**/" + pattern)


PosixPath = PurePath = PurePosixPath = Path
