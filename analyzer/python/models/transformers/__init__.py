"""Thousands of names, told apart by how they are spelled."""

from typing import Any

from .. import _gw, _launched, _pretrained, enum, torch
from .. import transformers as _this
from . import _models, _trainer

_flat = True
__version__ = _gw.unknown()

PretrainedConfig = PreTrainedConfig = AutoConfig = _models.PretrainedConfig
PreTrainedModel = _models.PreTrainedModel
ModelOutput = _pretrained.Output
ExplicitEnum = enum.StrEnum
ACT2FN = _models.Activations()
get_activation = ACT2FN.__getitem__
unwrap_model = _launched.unwrap

_TRAINING = (
    "^(Seq2Seq)?(Trainer|TrainingArguments)$|^Trainer(Callback|State|Control)$|^(HfArgumentParser|ParallelMode)$"
)
_SUBMODULE = (
    "^(activations|(pytorch_|file_)?utils|models|trainer(_\\w+)?|training_args|optimization|integrations"
    "|modeling_\\w+)$"
)
_HARMLESS = (
    "Tokeniz|Processor|FeatureExtractor|[cC]ollator|Streamer|Criteria|Strategy$|Type$|Sampler$|^Batch|^Eval|^[A-Z_]+$"
    "|^(is|check|require|send|set|enable|cached)_|^get_(\\w+_)?(schedule|last_checkpoint|logger)|docstring|^pipeline$"
    "|^(logging|versions|deepspeed|has_length|speed_metrics|can_return_tuple|deprecate_kwarg|nested_detach)$"
)
_classes: dict[str, Any] = {}


class GenerationMixin:
    pass


def apply_chunking_to_forward(forward_fn: Any, chunk_size: Any, chunk_dim: Any, *input_tensors: Any) -> Any:
    return forward_fn(*input_tensors)


def _is(pattern: str, name: str) -> bool:
    return _gw.matches(pattern, name) is not None


def __getattr__(name: str) -> Any:
    if _is(_SUBMODULE, name):
        return _this
    if _is(_TRAINING, name):
        return getattr(_trainer, name.removeprefix("Seq2Seq"))
    if name in ("AdamW", "Adafactor"):
        return torch.optim.AdamW
    if name.endswith("Callback"):
        return _pretrained.subclass(_classes, name, __getattr__("TrainerCallback"))
    if _is(_HARMLESS, name) and name != "ALL_ATTENTION_FUNCTIONS":
        return _gw.unknown()
    if name.endswith("Config"):
        return _pretrained.subclass(_classes, name, PretrainedConfig, model_type=name[:-6].lower())
    if _is("(Model|LM|Classifier|Seq2Seq\\w*)Output|OutputWith", name):
        return ModelOutput
    if name.endswith("PreTrainedModel"):
        return PreTrainedModel
    found = _gw.matches("^(\\w+?)(Text|Vision|Encoder)?(Model(WithProjection)?$|(Model)?For[A-Z]|LMHeadModel$)", name)
    if found is None:
        return _gw.unseen("transformers." + name)
    family = found[2][0].lower()
    base = _models.ModelWithHead if "For" in name[1:] or "LMHead" in name else _models.BareModel
    return _pretrained.subclass(_classes, name, base, _family=None if family == "auto" else family)
