"""The cells of IPython and Jupyter, which are compiled under made-up names such as /tmp/ipykernel_71/446927566.py.

A site in one is called as the user sees it, `In[2]`. There is no such file, so the trace is given the cell's text.
"""

from __future__ import annotations

import functools
import linecache
import sys

from . import _shim as native


@functools.cache
def _pin(file: str, number: int) -> str:
    name, text = f"In[{number}]", "".join(linecache.getlines(file))
    native.load().gw_torch_pin(name.encode(), text.encode(errors="replace"))
    return name


def name_of(file: str) -> str | None:
    """After the cell's latest execution. None for a file that is no cell."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython is not None and hasattr(ipython, "get_ipython") else None
    number = getattr(getattr(shell, "compile", None), "_filename_map", {}).get(file)
    return None if number is None else _pin(file, number)
