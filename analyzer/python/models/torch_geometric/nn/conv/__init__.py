"""Message passing, and the usual convolutions as a linear layer and a sum over edges."""

from typing import Any

from .... import _gw
from ....torch import nn
from ....torch._common import computed, new_parameter, nothing


def _arguments(method: Any, given: Any, skip: int) -> Any:
    """What `propagate` passes by name: `x_i` and `x_j` are rows of its argument `x`."""
    found = {}
    for name, kind, has_default, _ in _gw.signature(method):
        if kind in ("*", "**") or name == "self":
            continue
        if skip:
            skip -= 1
        elif name in given:
            found[name] = given[name]
        elif name.endswith(("_i", "_j")) and name[:-2] in given:
            rows = given[name[:-2]]
            found[name] = None if rows is None else computed("index_select", rows)
        elif not has_default:
            found[name] = _gw.unknown()
    return found


class MessagePassing(nn.Module):
    node_dim = flow = aggr = _gw.unknown()
    reset_parameters = nothing

    def propagate(self, edge_index: Any, size: Any = None, **given: Any) -> Any:
        messages = self.message(**_arguments(self.message, given, 0))
        sums = self.aggregate(messages, **_arguments(self.aggregate, given, 1))
        return self.update(sums, **_arguments(self.update, given, 1))

    def edge_updater(self, edge_index: Any, size: Any = None, **given: Any) -> Any:
        return self.edge_update(**_arguments(self.edge_update, given, 0))

    edge_update: Any

    def message(self, x_j: Any) -> Any:
        return x_j

    def aggregate(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return computed("aggregate", inputs)

    def update(self, inputs: Any) -> Any:
        return inputs


class GCNConv(MessagePassing):
    def __init__(
        self, in_channels: Any, out_channels: Any = None, *args: Any, bias: Any = True, **options: Any
    ) -> None:
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.lin = nn.Linear(in_channels, out_channels, False)
        self.bias = new_parameter() if bias else None

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return computed("propagate", self.lin(_gw.compute("propagate", x)), self.bias, args, kwargs)


class GATConv(GCNConv):
    def forward(self, x: Any, *args: Any, return_attention_weights: Any = None, **kwargs: Any) -> Any:
        out = super().forward(x, *args, **kwargs)
        return (out, (_gw.tensor(), out.clone())) if return_attention_weights else out


GATv2Conv = TransformerConv = GATConv
SAGEConv = GraphConv = ChebConv = RGCNConv = TAGConv = SGConv = ARMAConv = GatedGraphConv = GCNConv


class GINConv(MessagePassing):
    def __init__(self, nn: Any, *args: Any, **options: Any) -> None:
        self.nn = nn

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return self.nn(computed("propagate", x, args, kwargs))


GINEConv = GINConv


class EdgeConv(GINConv):
    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return computed("aggregate", super().forward(x))
