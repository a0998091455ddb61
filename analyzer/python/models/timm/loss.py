"""Losses."""

from ..torch._summary import Pure

LabelSmoothingCrossEntropy = SoftTargetCrossEntropy = BinaryCrossEntropy = JsdCrossEntropy = Pure
AsymmetricLossMultiLabel = AsymmetricLossSingleLabel = Pure
