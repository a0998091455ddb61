"""Attention and transformer layers."""

from typing import Any

from .... import _gw
from ..._common import computed, new_parameter, new_tensor, nothing
from .. import functional as F
from .container import ModuleList
from .dropout import Dropout
from .linear import Linear
from .module import Module
from .normalization import LayerNorm


class MultiheadAttention(Module):
    _reset_parameters = nothing
    head_dim = kdim = vdim = _gw.unknown()
    bias_k = bias_v = None
    add_zero_attn = False
    _qkv_same_embed_dim = True

    def __init__(
        self, embed_dim: Any, num_heads: Any, dropout: Any = 0.0, bias: Any = True, *args: Any, **options: Any
    ) -> None:
        self.embed_dim = embed_dim
        self.num_heads = num_heads
        self.dropout = dropout
        self.batch_first = options.get("batch_first", False)
        self.in_proj_weight = new_parameter()
        self.in_proj_bias = new_parameter() if bias else None
        self.out_proj = Linear(embed_dim, embed_dim, bias)

    def forward(self, query: Any, key: Any, value: Any, *args: Any, **options: Any) -> Any:
        return F.attend(
            (query, key, value, args, options),
            self.in_proj_weight,
            self.in_proj_bias,
            self.out_proj.weight,
            self.out_proj.bias,
        )


class Block(Module):
    def __init__(
        self, d_model: Any, nhead: Any, dim_feedforward: Any = 2048, dropout: Any = 0.1, *args: Any, **options: Any
    ) -> None:
        bias = options.get("bias", True)
        self.self_attn = MultiheadAttention(d_model, nhead, dropout, bias)
        self.linear1 = Linear(d_model, dim_feedforward, bias)
        self.linear2 = Linear(dim_feedforward, d_model, bias)
        self.norm1 = LayerNorm(d_model, bias=bias)
        self.norm2 = LayerNorm(d_model, bias=bias)
        self.dropout = Dropout(dropout)
        self.dropout1 = Dropout(dropout)
        self.dropout2 = Dropout(dropout)
        self.activation = F.relu
        self.norm_first = options.get("norm_first", False)

    def _sa_block(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return self.self_attn(x, x, x)[0]

    def _ff_block(self, x: Any) -> Any:
        return self.linear2(computed("relu", self.linear1(x)))


class TransformerEncoderLayer(Block):
    def forward(self, src: Any, *args: Any, **kwargs: Any) -> Any:
        x = self.norm1(self._sa_block(src))
        return self.norm2(self._ff_block(x))


class TransformerDecoderLayer(Block):
    def __init__(self, d_model: Any, nhead: Any, *args: Any, **options: Any) -> None:
        super().__init__(d_model, nhead, *args, **options)
        self.multihead_attn = MultiheadAttention(d_model, nhead, bias=options.get("bias", True))
        self.norm3 = LayerNorm(d_model, bias=options.get("bias", True))
        self.dropout3 = Dropout()

    def _mha_block(self, x: Any, mem: Any, *args: Any, **kwargs: Any) -> Any:
        return self.multihead_attn(x, mem, mem)[0]

    def forward(self, tgt: Any, memory: Any, *args: Any, **kwargs: Any) -> Any:
        x = self.norm1(self._sa_block(tgt))
        x = self.norm2(self._mha_block(x, memory))
        return self.norm3(self._ff_block(x))


def _get_clones(module: Any, N: Any) -> Any:
    return ModuleList([_gw.copy(module, True) for _ in range(N if _gw.is_known(N) else 1)])


class TransformerEncoder(Module):
    def __init__(self, encoder_layer: Any, num_layers: Any, norm: Any = None, *args: Any, **kwargs: Any) -> None:
        self.layers = _get_clones(encoder_layer, num_layers)
        self.num_layers = num_layers
        self.norm = norm

    def forward(self, src: Any, mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = None) -> Any:
        for layer in self.layers:
            src = layer(src, src_mask=mask, src_key_padding_mask=src_key_padding_mask)
        return src if self.norm is None else self.norm(src)


class TransformerDecoder(Module):
    def __init__(self, decoder_layer: Any, num_layers: Any, norm: Any = None) -> None:
        self.layers = _get_clones(decoder_layer, num_layers)
        self.num_layers = num_layers
        self.norm = norm

    def forward(self, tgt: Any, memory: Any, *args: Any, **kwargs: Any) -> Any:
        for layer in self.layers:
            tgt = layer(tgt, memory, *args, **kwargs)
        return tgt if self.norm is None else self.norm(tgt)


class Transformer(Module):
    generate_square_subsequent_mask = staticmethod(new_tensor)

    def __init__(
        self,
        d_model: Any = 512,
        nhead: Any = 8,
        num_encoder_layers: Any = 6,
        num_decoder_layers: Any = 6,
        *args: Any,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        **options: Any,
    ) -> None:
        self.d_model = d_model
        self.nhead = nhead
        if custom_encoder is None:
            layer: Any = TransformerEncoderLayer(d_model, nhead, **options)
            custom_encoder = TransformerEncoder(layer, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            layer = TransformerDecoderLayer(d_model, nhead, **options)
            custom_decoder = TransformerDecoder(layer, num_decoder_layers, LayerNorm(d_model))
        self.encoder = custom_encoder
        self.decoder = custom_decoder

    def forward(self, src: Any, tgt: Any, *args: Any, **kwargs: Any) -> Any:
        return self.decoder(tgt, self.encoder(src))
