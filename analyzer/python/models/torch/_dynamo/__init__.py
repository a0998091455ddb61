"""The settings of torch.compile, none of which bears on autograd."""

from typing import Any

from ... import _gw
from .._common import nothing, same_function
from .eval_frame import OptimizedModule as OptimizedModule

config: Any = _gw.unknown()
disable = allow_in_graph = same_function
reset = graph_break = mark_dynamic = mark_static = maybe_mark_dynamic = nothing


def is_compiling() -> bool:
    return False
