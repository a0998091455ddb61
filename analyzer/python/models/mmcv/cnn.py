"""The layers that mmcv builds from configs. Any other name is unseen code."""

from typing import Any

from .. import _gw
from ..torch import nn

_NORMS = {"BN": "BatchNorm2d", "BN1d": "BatchNorm1d", "BN2d": "BatchNorm2d", "BN3d": "BatchNorm3d"}
_NORMS.update(SyncBN="SyncBatchNorm", LN="LayerNorm", IN="InstanceNorm2d")
_IN_PLACE = ("ReLU", "LeakyReLU", "ReLU6", "ELU")
_USUAL: Any = {"type": "ReLU"}
constant_init = kaiming_init = normal_init = xavier_init = trunc_normal_init = _gw.unknown()


def build_norm_layer(cfg: Any, num_features: Any, postfix: Any = "") -> Any:
    kind = cfg["type"]
    if not _gw.is_known(kind) or kind not in (*_NORMS, "GN"):
        return "norm" + str(postfix), _gw.unseen("mmcv.cnn.build_norm_layer")()
    layer = nn.GroupNorm(cfg["num_groups"], num_features) if kind == "GN" else getattr(nn, _NORMS[kind])(num_features)
    return kind.removeprefix("Sync")[:2].lower() + str(postfix), layer.requires_grad_(cfg.get("requires_grad", True))


def build_activation_layer(cfg: Any) -> Any:
    kind = cfg["type"]
    if _gw.is_known(kind) and kind in (*_IN_PLACE, "GELU", "Sigmoid", "Tanh", "PReLU", "SiLU"):
        return getattr(nn, kind)(**{key: value for key, value in cfg.items() if key != "type"})
    return _gw.unseen("mmcv.cnn.build_activation_layer")()


class ConvModule(nn.Module):
    def __init__(
        self,
        in_channels: Any,
        out_channels: Any,
        kernel_size: Any,
        *sizes: Any,
        bias: Any = "auto",
        norm_cfg: Any = None,
        act_cfg: Any = _USUAL,
        inplace: Any = True,
        order: Any = ("conv", "norm", "act"),
        **options: Any,
    ) -> None:
        super().__init__()
        self.order = order
        self.with_norm, self.with_activation = norm_cfg is not None, act_cfg is not None
        self.in_channels, self.out_channels = in_channels, out_channels
        self.conv = nn.Conv2d(in_channels, out_channels, kernel_size, bias=norm_cfg is None if bias == "auto" else bias)
        if norm_cfg is not None:
            self.norm_name, norm = build_norm_layer(norm_cfg, out_channels)
            setattr(self, self.norm_name, norm)
        if act_cfg is not None:
            is_in_place = _gw.is_known(act_cfg) and act_cfg["type"] in _IN_PLACE
            self.activate = build_activation_layer({"inplace": inplace, **act_cfg} if is_in_place else act_cfg)

    @property
    def norm(self) -> Any:
        return getattr(self, self.norm_name) if self.with_norm else None

    def forward(self, x: Any, activate: Any = True, norm: Any = True) -> Any:
        for part in self.order:
            if part == "conv":
                x = self.conv(x)
            elif part == "norm" and norm and self.with_norm:
                x = self.norm(x)
            elif part == "act" and activate and self.with_activation:
                x = self.activate(x)
        return x
