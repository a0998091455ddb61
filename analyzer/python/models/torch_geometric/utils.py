"""Functions on edges and their weights."""

from typing import Any

from .. import _gw
from ..torch._summary import pure


def add_self_loops(edge_index: Any, *args: Any, **kwargs: Any) -> Any:
    return _gw.tensor(), _gw.compute("edge weights", (args, kwargs))


remove_self_loops = add_remaining_self_loops = get_laplacian = dropout_adj = dropout_edge = subgraph = add_self_loops


def to_dense_batch(x: Any, *args: Any, **kwargs: Any) -> Any:
    return _gw.compute("to_dense_batch", x), _gw.tensor()


def dense_to_sparse(adj: Any, mask: Any = None) -> Any:
    return _gw.tensor(), _gw.compute("dense_to_sparse", adj)


def __getattr__(name: str) -> Any:
    return pure(name)
