"""Recurrent layers as cuDNN runs them: one op, which saves its input, its state, its weights and its output."""

from typing import Any

from .... import _gw
from ..._common import Job, computed, new_parameter, nothing
from .. import functional as F
from ..utils.rnn import PackedSequence
from ._layer import Weighted
from .module import Module


class RNNBase(Module):
    flatten_parameters = reset_parameters = nothing
    mode = "RNN"

    def __init__(
        self,
        input_size: Any,
        hidden_size: Any,
        num_layers: Any = 1,
        bias: Any = True,
        batch_first: Any = False,
        dropout: Any = 0.0,
        bidirectional: Any = False,
        **options: Any,
    ) -> None:
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = dropout
        self.bidirectional = bidirectional
        for layer in range(num_layers if _gw.is_known(num_layers) else 1):
            for suffix in ("", "_reverse") if bidirectional else ("",):
                for kind in ("weight_ih", "weight_hh", "bias_ih", "bias_hh") if bias else ("weight_ih", "weight_hh"):
                    setattr(self, f"{kind}_l{layer}{suffix}", new_parameter())

    def forward(self, input: Any, hx: Any = None) -> Any:
        is_packed = _gw.is_known(input) and isinstance(input, PackedSequence)
        weights = _gw.members_under(self, "parameter")
        inputs = (input.data if is_packed else input, hx, weights)
        name = self.mode.lower()
        output = computed(name, inputs) if Job.autocast else _gw.compute(name, inputs, inputs, (), True)
        state = (output.clone(), output.clone()) if self.mode == "LSTM" else output.clone()
        return PackedSequence(output) if is_packed else output, state


class RNN(RNNBase):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args[:3], *args[4:], **kwargs)


class GRU(RNNBase):
    mode = "GRU"


class LSTM(RNNBase):
    mode = "LSTM"


class RNNCellBase(Weighted):
    def __init__(self, input_size: Any, hidden_size: Any, bias: Any = True, *args: Any, **kwargs: Any) -> None:
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        self.weight_ih = new_parameter()
        self.weight_hh = new_parameter()
        self.bias_ih = new_parameter() if bias else None
        self.bias_hh = new_parameter() if bias else None

    def _gates(self, input: Any, hidden: Any) -> Any:
        hidden = _gw.tensor() if hidden is None else hidden
        return F.linear(input, self.weight_ih, self.bias_ih) + F.linear(hidden, self.weight_hh, self.bias_hh)


class RNNCell(RNNCellBase):
    def forward(self, input: Any, hx: Any = None) -> Any:
        return self._gates(input, hx).tanh()


class GRUCell(RNNCellBase):
    def forward(self, input: Any, hx: Any = None) -> Any:
        return computed("gru_cell", self._gates(input, hx))


class LSTMCell(RNNCellBase):
    def forward(self, input: Any, hx: Any = None) -> Any:
        hidden, cell = (None, None) if hx is None else hx
        cell = _gw.compute("lstm_cell", (self._gates(input, hidden), cell), cell)
        return computed("lstm_cell", cell), cell
