"""Gives the cells of IPython and Jupyter a file, so that their lines can be quoted now and by `explain` later.

IPython compiles a cell under a made-up name, such as /tmp/ipykernel_71/446927566.py. Its copy is named after the number
that the user sees: ~/.cache/gradwatch/cells/KERNEL/In[2]. Only cells in which the recorder needs a line are copied.
"""

from __future__ import annotations

import functools
import linecache
import os
import sys
import uuid

_KERNEL = uuid.uuid4().hex[:12]


def number_of(file: str) -> int | None:
    """Of the cell's latest execution, or None for a file that is no cell."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython is not None and hasattr(ipython, "get_ipython") else None
    numbers: dict[str, int] = getattr(getattr(shell, "compile", None), "_filename_map", {})
    return numbers.get(file)


@functools.cache
def copy_of(file: str, number: int) -> str:
    """The copy's path, or else a name by which the user can still find the cell."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder, name = os.path.join(cache, "gradwatch", "cells", _KERNEL), f"In[{number}]"
    path = os.path.join(folder, name)
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="replace") as copy:
            copy.writelines(linecache.getlines(file))
    except OSError:
        return name
    return path
