"""The video ResNets."""

from ...torch import nn
from . import _summary

r3d_18 = mc3_18 = r2plus1d_18 = _summary("fc", nn.BatchNorm3d)
