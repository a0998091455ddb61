"""Losses and distances. A loss's class weights are buffers, which DDP broadcasts like any other."""

from typing import Any

from .... import _gw
from ..._common import op
from .. import functional as F
from ._layer import Stateless


class _Loss(Stateless):
    reduction = margin = beta = delta = ignore_index = label_smoothing = _gw.unknown()


class _WeightedLoss(_Loss):
    weight: Any

    def __init__(self, weight: Any = None, *args: Any, **kwargs: Any) -> None:
        self.register_buffer("weight", weight)

    def forward(self, input: Any, target: Any) -> Any:
        return op(self._op)(input, target, self.weight)


class L1Loss(_Loss):
    _op = "F.l1_loss"


class MSELoss(_Loss):
    _op = "F.mse_loss"


class SmoothL1Loss(_Loss):
    _op = "F.smooth_l1_loss"


class HuberLoss(_Loss):
    _op = "F.huber_loss"


class KLDivLoss(_Loss):
    _op = "F.kl_div"


class PoissonNLLLoss(_Loss):
    _op = "F.poisson_nll_loss"


class GaussianNLLLoss(_Loss):
    _op = "F.gaussian_nll_loss"


class SoftMarginLoss(_Loss):
    _op = "F.soft_margin_loss"


class HingeEmbeddingLoss(_Loss):
    _op = "F.hinge_embedding_loss"


class MultiLabelMarginLoss(_Loss):
    _op = "F.multilabel_margin_loss"


class MultiMarginLoss(_Loss):
    _op = "F.multi_margin_loss"


class MultiLabelSoftMarginLoss(_Loss):
    _op = "F.multilabel_soft_margin_loss"


class MarginRankingLoss(_Loss):
    _op = "F.margin_ranking_loss"


class CosineEmbeddingLoss(_Loss):
    _op = "F.cosine_embedding_loss"


class TripletMarginLoss(_Loss):
    _op = "F.triplet_margin_loss"


class TripletMarginWithDistanceLoss(_Loss):
    _op = "F.triplet_margin_with_distance_loss"


class CrossEntropyLoss(_WeightedLoss):
    _op = "F.cross_entropy"


class NLLLoss(_WeightedLoss):
    _op = "F.nll_loss"


class BCELoss(_WeightedLoss):
    _op = "F.binary_cross_entropy"


class BCEWithLogitsLoss(_WeightedLoss):
    pos_weight: Any

    def __init__(self, *args: Any, pos_weight: Any = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.register_buffer("pos_weight", pos_weight)

    def forward(self, input: Any, target: Any) -> Any:
        return F.binary_cross_entropy_with_logits(input, target, self.weight, pos_weight=self.pos_weight)


class CTCLoss(_Loss):
    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return F.ctc_loss(*args, **kwargs)


class CosineSimilarity(Stateless):
    _op = "F.cosine_similarity"


class PairwiseDistance(Stateless):
    _op = "F.pairwise_distance"
