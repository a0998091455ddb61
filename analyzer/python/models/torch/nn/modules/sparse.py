"""Embeddings."""

from typing import Any

from .... import _gw
from ..._common import nothing
from .. import functional as F
from .module import Module


class Table(Module):
    reset_parameters = nothing

    def __init__(
        self,
        num_embeddings: Any,
        embedding_dim: Any,
        padding_idx: Any = None,
        max_norm: Any = None,
        *args: Any,
        **options: Any,
    ) -> None:
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = padding_idx
        self.max_norm = max_norm
        self.norm_type = self.scale_grad_by_freq = self.sparse = _gw.unknown()
        self.weight = _gw.parameter(_gw.tensor(), not options.get("_freeze"))

    @classmethod
    def from_pretrained(cls, embeddings: Any, freeze: Any = True, *args: Any, **kwargs: Any) -> Any:
        return cls(_gw.unknown(), _gw.unknown(), _freeze=freeze)


class Embedding(Table):
    def forward(self, input: Any) -> Any:
        return F.embedding(input, self.weight, None, self.max_norm)


class EmbeddingBag(Table):
    def forward(self, input: Any, offsets: Any = None, per_sample_weights: Any = None) -> Any:
        return F.embedding_bag(input, self.weight, per_sample_weights=per_sample_weights)
