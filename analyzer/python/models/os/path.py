"""A path with an unknown part is unknown. A file that the project lacks may exist when the job runs."""

from typing import Any

from .. import _gw

sep = "/"
curdir = "."
pardir = ".."


def fspath(path: Any) -> Any:
    if not _gw.is_known(path) or isinstance(path, str):
        return path
    return path.__fspath__() if hasattr(path, "__fspath__") else _gw.unknown()


def join(first: Any, *parts: Any) -> Any:
    result = fspath(first)
    for given in parts:
        part = fspath(given)
        if not (_gw.is_known(result) and _gw.is_known(part)):
            return _gw.unknown()
        if part.startswith("/") or not result:
            result = part
        else:
            result = result + part if result.endswith("/") else result + "/" + part
    return result


def split(path: Any) -> Any:
    text = fspath(path)
    if not _gw.is_known(text):
        return _gw.unknown(), _gw.unknown()
    head, slash, tail = text.rpartition("/")
    return head.rstrip("/") or slash, tail


def dirname(path: Any) -> Any:
    return split(path)[0]


def basename(path: Any) -> Any:
    return split(path)[1]


def splitext(path: Any) -> Any:
    text = fspath(path)
    if not _gw.is_known(text):
        return _gw.unknown(), _gw.unknown()
    if "." not in basename(text).lstrip("."):
        return text, ""
    stem, dot, extension = text.rpartition(".")
    return stem, dot + extension


def normpath(path: Any) -> Any:
    text = fspath(path)
    if not _gw.is_known(text):
        return text
    root = "/" if text.startswith("/") else ""
    parts: list[str] = []
    for part in text.split("/"):
        if part == ".." and parts and parts[-1] != "..":
            parts.pop()
        elif part not in ("", ".") and not (root and part == ".."):
            parts.append(part)
    return root + "/".join(parts) or "."


def abspath(path: Any) -> Any:
    return normpath(join(_gw.current_folder(), path))


realpath = abspath


def relpath(path: Any, start: Any = ".") -> Any:
    target, base = abspath(path), abspath(start)
    if not (_gw.is_known(target) and _gw.is_known(base)):
        return _gw.unknown()
    down, up = [part for part in target.split("/") if part], [part for part in base.split("/") if part]
    while down and up and down[0] == up[0]:
        down, up = down[1:], up[1:]
    return "/".join([".."] * len(up) + down) or "."


def isabs(path: Any) -> Any:
    return fspath(path).startswith("/")


def expanduser(path: Any) -> Any:
    text = fspath(path)
    return _gw.unknown() if not _gw.is_known(text) or text.startswith("~") else text


def expandvars(path: Any) -> Any:
    text = fspath(path)
    return _gw.unknown() if not _gw.is_known(text) or "$" in text else text


def _is(path: Any, if_file: bool, if_folder: bool) -> Any:
    text = fspath(path)
    if not _gw.is_known(text):
        return _gw.unknown()
    if not text:
        return False
    if _gw.is_file(text):
        return if_file
    if text.endswith((".py", ".toml")):  # No job makes these.
        return False
    return _gw.unknown_from("exists", text) if _gw.list_folder(text) is None else if_folder


def isfile(path: Any) -> Any:
    return _is(path, if_file=True, if_folder=False)


def isdir(path: Any) -> Any:
    return _is(path, if_file=False, if_folder=True)


def exists(path: Any) -> Any:
    return _is(path, if_file=True, if_folder=True)
