"""The parts of mmcv that projects use without its runner: finding files, and ranks."""

from typing import Any

from .. import _gw

imread = imwrite = imfrombytes = imresize = mkdir_or_exist = ProgressBar = FileClient = load = dump = _gw.unknown()


def scandir(dir_path: Any, suffix: Any = None, recursive: Any = False, **options: Any) -> Any:
    names = _gw.list_folder(dir_path)
    if names is None or recursive:
        return _gw.unknown()
    return [name for name in names if _gw.is_file(f"{dir_path}/{name}") and (suffix is None or name.endswith(suffix))]
