"""The job is taken to run under torchrun."""

from typing import Any

from .. import _gw
from ..abc import _Structural
from . import path as path
from .path import fspath as fspath

name = "posix"
sep = "/"
pathsep = ":"
linesep = "\n"
curdir = "."
pardir = ".."

_RANKS = ("SLURM_PROCID", "SLURM_LOCALID", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "PMI_RANK")
_SIZES = ("SLURM_NTASKS", "SLURM_NPROCS", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMI_SIZE")


class _Environ(dict[str, Any]):
    def __getitem__(self, key: str) -> Any:
        """A program that insists on a variable is started with it."""
        if key in self:
            return self.get(key)
        if key in _RANKS:
            return str(_gw.rank())
        return _gw.world_size() if key in _SIZES else _gw.unknown()


environ = _Environ(
    RANK=str(_gw.rank()),
    LOCAL_RANK=str(_gw.rank()),
    GROUP_RANK="0",
    WORLD_SIZE=_gw.world_size(),
    LOCAL_WORLD_SIZE=_gw.world_size(),
    MASTER_ADDR=_gw.unknown(),
    MASTER_PORT=_gw.unknown(),
    TORCHELASTIC_RUN_ID=_gw.unknown(),
    HOME=_gw.unknown(),
    PATH=_gw.unknown(),
    USER=_gw.unknown(),
)


def getenv(key: str, default: Any = None) -> Any:
    return environ.get(key, default)


def getcwd() -> str:
    return _gw.current_folder()


def getpid() -> Any:
    return _gw.unknown_for_each_rank()


def _exit(status: int) -> None:
    _gw.exit()


def abort() -> None:
    _gw.exit()


def listdir(path: Any = ".") -> Any:
    """Known only for a folder of code or configs: one of data is filled after the project is checked out."""
    names = _gw.list_folder(fspath(path)) or []
    if any(name.endswith((".py", ".yaml", ".yml")) for name in names) or _holds_packages(path, names):
        return names
    return _gw.unknown()


def _holds_packages(folder: Any, names: list[str]) -> bool:
    return any(_gw.is_file(path.join(folder, name, "__init__.py")) for name in names)


class PathLike(metaclass=_Structural):
    _method = "__fspath__"


class DirEntry:
    def __init__(self, folder: Any, name: str) -> None:
        self.name = name
        self.path = path.join(folder, name)

    def __fspath__(self) -> Any:
        return self.path

    def is_file(self, follow_symlinks: bool = True) -> bool:
        return not self.is_dir()

    def is_dir(self, follow_symlinks: bool = True) -> bool:
        return _gw.list_folder(self.path) is not None

    def is_symlink(self) -> bool:
        return False


class _Entries(list[DirEntry]):
    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> None:
        pass


def scandir(path: Any = ".") -> Any:
    names = listdir(path)
    return _Entries([DirEntry(path, name) for name in names]) if _gw.is_known(names) else names


def walk(top: Any, topdown: bool = True, onerror: Any = None, followlinks: bool = False) -> Any:
    return _walk(fspath(top)) if _gw.is_known(listdir(top)) else _gw.unknown()


def _walk(top: str) -> list[Any]:
    names = _gw.list_folder(top) or []
    folders = [name for name in names if DirEntry(top, name).is_dir()]
    steps = [(top, folders, [name for name in names if name not in folders])]
    for folder in folders:
        steps.extend(_walk(path.join(top, folder)))
    return steps
