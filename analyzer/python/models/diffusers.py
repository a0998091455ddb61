"""The networks in summary. A pipeline samples without gradients, so it does nothing to training."""

from typing import Any

from . import _gw, _launched, _pretrained
from . import diffusers as _this
from ._launched import Record
from ._pretrained import Part, SummaryOutput

_flat = True
__version__ = _gw.unknown()
BaseOutput = _pretrained.Output
_classes: dict[str, Any] = {}

_HARMLESS = (
    "Pipeline|ImageProcessor|^EMAModel$|Mixin$|Type$|^[A-Z_]+$|^(is|check|get_scheduler|compute|convert|export|load|make)"
    "|^(logging|deprecate|cast_training_params|free_memory|randn_tensor|maybe_allow_in_graph|apply_forward_hook)$"
)


class ConfigMixin:
    config: Any = Record()
    register_to_config = _launched.ignore

    @classmethod
    def from_pretrained(cls, *arguments: Any, **options: Any) -> Any:
        return cls()

    from_config = from_single_file = from_unet = from_pretrained


def register_to_config(initialize: Any) -> Any:
    def configure(self: Any, *arguments: Any, **keywords: Any) -> None:
        parameters = _gw.signature(initialize)[1:]
        values = {name: default for name, _, has_default, default in parameters if has_default}
        values.update(zip([name for name, _, _, _ in parameters], arguments))
        self.config = Record(**{**values, **keywords})
        initialize(self, *arguments, **keywords)

    return configure


class ModelMixin(_pretrained.Pretrained):
    enable_gradient_checkpointing = enable_xformers_memory_efficient_attention = _launched.ignore


class _Network(ModelMixin, ConfigMixin):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__()
        self.config = Record(**options)
        self.mid_block = Part()

    def forward(self, *inputs: Any, return_dict: bool = True, **named: Any) -> Any:
        output = SummaryOutput(self.mid_block(inputs, named), ("sample",))
        return output if return_dict else output.to_tuple()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("module", "no_sync"):
            raise AttributeError(name)
        if name.startswith(("enable_", "disable_", "set_use_", "save_", "load_")):
            return _gw.unknown()
        return self.mid_block if _pretrained.is_part_name(name) else _gw.unseen("the pretrained model's " + name)


class _Distribution:
    def __init__(self, moments: Any) -> None:
        self._moments = moments
        self.mean, self.std, self.logvar = self.sample(), self.sample(), self.sample()

    def sample(self, *arguments: Any, **options: Any) -> Any:
        return _gw.compute("a pretrained model", self._moments)

    mode = kl = sample


class _Autoencoder(_Network):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        ModelMixin.__init__(self)
        self.config = Record(**options)
        self.encoder = Part()
        self.decoder = Part()

    @property
    def mid_block(self) -> Any:  # type: ignore[override]
        return self.encoder

    def encode(self, x: Any, return_dict: bool = True) -> Any:
        latents = self.encoder(x)
        distribution = _Distribution(latents)
        return BaseOutput(latent_dist=distribution, latents=latents) if return_dict else (distribution,)

    def decode(self, z: Any, return_dict: bool = True, **options: Any) -> Any:
        return BaseOutput(sample=self.decoder(z)) if return_dict else (self.decoder(z),)

    def forward(self, *inputs: Any, return_dict: bool = True, **named: Any) -> Any:
        return self.decode(self.encoder(inputs, named), return_dict)


class _Scheduler(Record, ConfigMixin):
    def add_noise(self, *inputs: Any, **named: Any) -> Any:
        return _gw.compute("a noise scheduler", (inputs, named))

    get_velocity = scale_model_input = scale_noise = add_noise

    def step(self, *inputs: Any, **named: Any) -> Any:
        return SummaryOutput(self.add_noise(inputs, named), ("prev_sample",))


def _is(pattern: str, name: str) -> bool:
    return _gw.matches(pattern, name) is not None


def __getattr__(name: str) -> Any:
    if name in ("utils", "models", "schedulers", "optimization", "training_utils"):
        return _this
    if _is("^Autoencoder|^VQModel$", name):
        return _pretrained.subclass(_classes, name, _Autoencoder)
    if _is("^(UNet|ControlNet|\\w*Transformer)\\w*Model$", name):
        return _pretrained.subclass(_classes, name, _Network)
    if name.endswith("Scheduler"):
        return _pretrained.subclass(_classes, name, _Scheduler)
    if name.endswith("Output"):
        return BaseOutput
    return _gw.unknown() if _is(_HARMLESS, name) else _gw.unseen("diffusers." + name)
