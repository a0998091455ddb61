"""A feature pyramid that adds into what a ReLU has saved."""

# Checked 1 of 1.
import torch
from mmcv.cnn import ConvModule

plain = ConvModule(4, 4, 1, norm_cfg={"type": "BN"}, act_cfg=None)(torch.randn(2, 4, 8, 8))
activated = ConvModule(4, 4, 1, norm_cfg={"type": "BN"})(torch.randn(2, 4, 8, 8))
plain += 1
activated += plain  # GW003
activated.sum().backward()
