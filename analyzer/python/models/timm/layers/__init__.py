"""The layers that other projects borrow."""

from typing import Any

from ... import _gw
from ...torch import nn
from ...torch._common import data
from ...torch.nn import init
from ...torch.nn.modules.utils import _ntuple

trunc_normal_ = trunc_normal_tf_ = lecun_normal_ = variance_scaling_ = init.trunc_normal_
to_1tuple, to_2tuple, to_3tuple, to_4tuple, to_ntuple = _ntuple(1), _ntuple(2), _ntuple(3), _ntuple(4), _ntuple
make_divisible = use_fused_attn = data


def drop_path(x: Any, drop_prob: Any = 0.0, training: Any = False, scale_by_keep: Any = True) -> Any:
    return nn.functional.dropout(x, drop_prob, training)


class DropPath(nn.Module):
    def __init__(self, drop_prob: Any = 0.0, scale_by_keep: Any = True) -> None:
        self.drop_prob = drop_prob

    def forward(self, x: Any) -> Any:
        return drop_path(x, self.drop_prob, self.training)


class LayerNorm2d(nn.LayerNorm):
    pass


class Mlp(nn.Module):
    def __init__(
        self,
        in_features: Any,
        hidden_features: Any = None,
        out_features: Any = None,
        act_layer: Any = nn.GELU,
        *args: Any,
        **options: Any,
    ) -> None:
        self.fc1 = nn.Linear(in_features, _gw.unknown())
        self.act = act_layer()
        self.fc2 = nn.Linear(_gw.unknown(), _gw.unknown())

    def forward(self, x: Any) -> Any:
        return self.fc2(self.act(self.fc1(x)))


class PatchEmbed(nn.Module):
    img_size = patch_size = grid_size = num_patches = _gw.unknown()

    def __init__(self, *args: Any, norm_layer: Any = None, bias: Any = True, **options: Any) -> None:
        self.proj = nn.Conv2d(_gw.unknown(), _gw.unknown(), _gw.unknown(), bias=bias)
        self.norm = nn.Identity() if norm_layer is None else norm_layer(_gw.unknown())

    def forward(self, x: Any) -> Any:
        return self.norm(self.proj(x).transpose(1, 2))


# Its submodules have the same names.
drop = helpers = mlp = patch_embed = weight_init = _gw.import_module("timm.layers")
