from typing import Any

from .. import _gw, _launched, _pretrained, os
from .._pretrained import Embeddings, Part, SummaryOutput
from ..torch import nn
from ..torch._common import computed

# Those that look their positions up with a buffer. RoBERTa and its kin compute them from the input.
_SAVE_POSITIONS = ("bert", "distilbert", "albert", "electra", "clip")
_TWO_TOWERS = ("t5", "mt5", "bart", "mbart", "whisper", "clip", "siglip", "marian", "pegasus", None)
_BASE_NAMES = (
    "^(model|transformer|base_model|language_model|(distil|al)?bert|roberta|deberta|electra|vit|wav2vec2|gpt_neox)$"
)
_HEAD_NAMES = ("lm_head", "classifier", "cls", "score", "qa_outputs", "embed_out", "pre_classifier")


def _family_of(source: Any) -> Any:
    """From a checkpoint's name, or its config.json in the project. None if that does not tell."""
    if not _launched.is_a(source, str):
        return None
    saved = _gw.parse_json(_gw.read_text(os.path.join(source, "config.json")))
    if _gw.is_known(saved):
        return saved.get("model_type")
    found = _gw.matches(
        "^(distilbert|bert|albert|electra|clip(?=-vit)|roberta|t5|mt5|bart|whisper|gpt2|llama|opt)\\b",
        source.rpartition("/")[2].lower(),
    )
    return None if found is None else found[2][0]


class Activation(nn.Module):
    """Whether it saves its input or its result is not known."""

    def forward(self, input: Any) -> Any:
        return computed("an activation", input)


class Activations:
    def __getitem__(self, name: Any) -> Any:
        known = {"relu": nn.ReLU, "gelu": nn.GELU, "silu": nn.SiLU, "swish": nn.SiLU, "tanh": nn.Tanh}
        return known[name]() if _gw.is_known(name) and name in known else Activation()


class PretrainedConfig(_launched.Record):
    model_type: Any = None
    use_return_dict = return_dict = True
    output_hidden_states = output_attentions = gradient_checkpointing = False
    _prefers_defaults = True  # to making up what `getattr` asks for

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any = None, *arguments: Any, **values: Any) -> Any:
        config = cls.__new__(cls)
        config.update({"model_type": cls.model_type or _family_of(pretrained_model_name_or_path), **values})
        return (config, {}) if values.get("return_unused_kwargs") else config

    @classmethod
    def from_dict(cls, config_dict: Any, **values: Any) -> Any:
        return cls.from_pretrained(**{**(config_dict if _gw.is_known(config_dict) else {}), **values})

    @classmethod
    def from_json_file(cls, json_file: Any) -> Any:
        return cls.from_dict(_gw.parse_json(_gw.read_text(json_file)))

    def update(self, values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)


class PreTrainedModel(_pretrained.Pretrained):
    config_class: Any = None
    base_model_prefix = ""

    def __init__(self, config: Any = None, *arguments: Any, **options: Any) -> None:
        super().__init__()
        self.config = config
        self.generation_config = self.name_or_path = _gw.unknown()

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: Any = None, *arguments: Any, config: Any = None, **options: Any
    ) -> Any:
        if not _launched.is_a(config, PretrainedConfig):
            kind = cls.config_class if _launched.is_a(cls.config_class, type) else PretrainedConfig
            config = kind.from_pretrained(pretrained_model_name_or_path)
        own = [name for name, _, _, _ in _gw.signature(cls.__init__)]
        model = cls(config, *arguments, **{name: value for name, value in options.items() if name in own})
        model.eval()
        return (model, _gw.unknown()) if options.get("output_loading_info") else model

    @classmethod
    def from_config(cls, config: Any, **options: Any) -> Any:
        return cls(config)

    _from_config = from_config

    @property
    def base_model(self) -> Any:
        return getattr(self, self.base_model_prefix, self)

    def get_input_embeddings(self) -> Any:
        return _gw.unknown() if self.base_model is self else self.base_model.get_input_embeddings()

    post_init = init_weights = _init_weights = tie_weights = resize_token_embeddings = _launched.ignore
    get_output_embeddings = set_input_embeddings = enable_input_require_grads = register = _launched.ignore
    gradient_checkpointing_enable = gradient_checkpointing_disable = register_for_auto_class = _launched.ignore
    get_extended_attention_mask = invert_attention_mask = get_head_mask = can_generate = _launched.ignore
    warn_if_padding_and_no_attention_mask = _launched.ignore
    generate = _launched.ignore  # It runs without gradients, and past any wrapper.


class _Summary(PreTrainedModel):
    _family: Any = None

    def _family_in(self, config: Any) -> Any:
        family = self._family or getattr(config, "model_type", None)
        return family if _gw.is_known(family) else None

    def _output(self, result: Any, names: Any, named: Any) -> Any:
        output = SummaryOutput(result, names)
        return (
            output.to_tuple() if _launched.is_a(named.get("return_dict"), bool) and not named["return_dict"] else output
        )

    def _inner(self, name: str) -> Any:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("", "module", "no_sync", "peft_config", "hf_device_map"):
            raise AttributeError(name)
        return self._inner(name)


class BareModel(_Summary):
    def __init__(self, config: Any = None, *arguments: Any, family: Any = None, **options: Any) -> None:
        super().__init__(config)
        family = family or self._family_in(config)
        self.embeddings = Embeddings(family in _SAVE_POSITIONS)
        self.encoder = Part()
        self._has_decoder = family in _TWO_TOWERS and family is not None
        if self._has_decoder:
            self.decoder = Part()

    def _run(self, inputs: Any, named: Any) -> Any:
        hidden = self.encoder(self.embeddings.embed(inputs, named))
        return self.decoder(hidden) if self._has_decoder else hidden

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return self._output(self._run(inputs, named), ("last_hidden_state", "pooler_output"), named)

    def get_input_embeddings(self) -> Any:
        return self.embeddings

    def get_text_features(self, *inputs: Any, **named: Any) -> Any:
        return (self.decoder if self._has_decoder else self.encoder)(inputs, named)

    def get_image_features(self, *inputs: Any, **named: Any) -> Any:
        return self.encoder(inputs, named)

    def _inner(self, name: str) -> Any:
        if name in ("embed_tokens", "wte", "wpe", "shared"):
            return self.embeddings
        if _gw.matches(_BASE_NAMES, name) is not None or name in ("text_model", "vision_model"):
            return _gw.unseen("a tower of a pretrained model") if self._has_decoder else self
        return self.encoder if _pretrained.is_part_name(name) else _gw.unseen("the pretrained model's " + name)


class ModelWithHead(_Summary):
    def __init__(self, config: Any = None, *arguments: Any, **options: Any) -> None:
        super().__init__(config)
        family = self._family_in(config)
        self.base_model_prefix = family if family in (*_SAVE_POSITIONS, "roberta") else "model"
        setattr(self, self.base_model_prefix, BareModel(config, family=family))
        self._head_name = "classifier" if "Classification" in type(self).__name__ else "lm_head"
        setattr(self, self._head_name, Part())

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return self._output(
            self.get_output_embeddings()(self.base_model(*inputs, **named)[0]), ("loss", "logits"), named
        )

    def get_output_embeddings(self, *arguments: Any, **options: Any) -> Any:
        return getattr(self, self._head_name)

    def _inner(self, name: str) -> Any:
        if name in _HEAD_NAMES:
            return self.get_output_embeddings()
        return self.base_model if _gw.matches(_BASE_NAMES, name) is not None else getattr(self.base_model, name)
