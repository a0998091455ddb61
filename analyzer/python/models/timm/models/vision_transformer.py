"""The vision transformer, which many projects subclass or take blocks from."""

from typing import Any

from ... import _gw
from ...torch import cat, nn
from ...torch._common import computed, data, new_parameter, nothing
from ..layers import DropPath as DropPath
from ..layers import Mlp as Mlp
from ..layers import PatchEmbed as PatchEmbed
from ..layers import trunc_normal_ as trunc_normal_

_cfg = data


class Attention(nn.Module):
    num_heads = head_dim = scale = _gw.unknown()

    def __init__(self, dim: Any, num_heads: Any = 8, qkv_bias: Any = False, *args: Any, **options: Any) -> None:
        self.qkv = nn.Linear(dim, _gw.unknown(), qkv_bias)
        self.q_norm = self.k_norm = self.attn_drop = self.proj_drop = nn.Identity()
        self.proj = nn.Linear(dim, dim)

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return self.proj(computed("attention", self.qkv(x)))


class Block(nn.Module):
    def __init__(
        self, dim: Any, num_heads: Any, mlp_ratio: Any = 4.0, qkv_bias: Any = False, *args: Any, **options: Any
    ):
        norm_layer = options.get("norm_layer") or nn.LayerNorm
        self.norm1 = norm_layer(dim)
        self.attn = Attention(dim, num_heads, qkv_bias)
        self.norm2 = norm_layer(dim)
        self.mlp = Mlp(dim)
        self.drop_path = self.drop_path1 = self.drop_path2 = self.ls1 = self.ls2 = nn.Identity()

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        x = x + self.attn(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class VisionTransformer(nn.Module):
    embed_dim = num_features = num_classes = num_prefix_tokens = num_tokens = default_cfg = _gw.unknown()
    dist_token = None
    _init_weights = init_weights = set_grad_checkpointing = nothing

    def __init__(self, *args: Any, depth: Any = 12, embed_layer: Any = PatchEmbed, **options: Any) -> None:
        width = options.get("embed_dim", 768)
        norm_layer = options.get("norm_layer") or nn.LayerNorm
        self.cls_token = new_parameter()
        self.pos_embed = new_parameter()
        self.patch_embed = embed_layer(img_size=_gw.unknown(), patch_size=_gw.unknown(), in_chans=3, embed_dim=width)
        self.pos_drop = self.patch_drop = self.norm_pre = self.pre_logits = self.fc_norm = nn.Identity()
        count = depth if _gw.is_known(depth) else 1
        self.blocks = nn.Sequential(*[Block(width, 1, qkv_bias=True, norm_layer=norm_layer) for _ in range(count)])
        self.norm = norm_layer(width)
        self.head = nn.Identity() if options.get("num_classes") == 0 else nn.Linear(width, _gw.unknown())

    def no_weight_decay(self) -> Any:
        return {"pos_embed", "cls_token"}

    def _pos_embed(self, x: Any) -> Any:
        return cat((self.cls_token, x)) + self.pos_embed

    def forward_features(self, x: Any) -> Any:
        return self.norm(self.blocks(self._pos_embed(self.patch_embed(x))))

    def forward_head(self, x: Any, pre_logits: Any = False) -> Any:
        return x.clone() if pre_logits else self.head(x.clone())

    def forward(self, x: Any) -> Any:
        return self.head(self.forward_features(x).clone())
