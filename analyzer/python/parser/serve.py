"""The helper process that parses Python for `gradwatch check`. It never runs what it parses.

A request is a file's bytes, after their size. The reply is "T" and the image of its tree, or "E" and what is wrong.
"""

import _ast
import ctypes
import gc
import sys
import warnings
from collections.abc import Callable

SOCKET = 3
SIZE_BYTES = 8


def answer(source: bytes, flatten: Callable[[object], bytes]) -> bytes:
    try:
        return b"T" + flatten(compile(source, "<source>", "exec", _ast.PyCF_ONLY_AST, dont_inherit=True))
    except SyntaxError as error:
        line, reason = error.lineno or 0, error.msg
    except (ValueError, RecursionError, MemoryError) as error:
        line, reason = 0, str(error) or "it nests too deeply"
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"E{line} Python {version} cannot parse it: {reason}".encode(errors="replace")


def serve(library: str) -> None:
    flatten = ctypes.PyDLL(library).gw_py_flatten
    flatten.argtypes, flatten.restype = [ctypes.py_object], ctypes.py_object
    gc.disable()  # trees have no cycles, and looking for some would double the time
    warnings.simplefilter("ignore")
    with open(SOCKET, "rb") as requests, open(SOCKET, "wb", closefd=False) as replies:
        while size := requests.read(SIZE_BYTES):
            reply = answer(requests.read(int.from_bytes(size, sys.byteorder)), flatten)
            replies.write(len(reply).to_bytes(SIZE_BYTES, sys.byteorder) + reply)
            replies.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
