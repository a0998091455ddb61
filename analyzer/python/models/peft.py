from typing import Any

from . import _gw, _launched, _pretrained
from . import peft as _this
from .torch.nn.modules.module import Module

_flat = True


class PeftModel(Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.base_model = model

    @staticmethod
    def from_pretrained(model: Any, *arguments: Any, is_trainable: bool = False, **options: Any) -> Any:
        return get_peft_model(model).requires_grad_(False) if not is_trainable else get_peft_model(model)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return self.base_model(*inputs, **named)

    def get_base_model(self, *arguments: Any, **options: Any) -> Any:
        return self.base_model

    merge_and_unload = get_base_model
    print_trainable_parameters = get_nb_trainable_parameters = set_adapter = disable_adapter = _launched.ignore

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown() if name == "peft_config" else getattr(self.base_model, name)


def get_peft_model(model: Any, *arguments: Any, **options: Any) -> Any:
    if _gw.is_known(model) and _pretrained.add_adapters(model):
        return PeftModel(model)
    return _gw.unseen("peft.get_peft_model")(model)


def prepare_model_for_kbit_training(model: Any, *arguments: Any, **options: Any) -> Any:
    return model.requires_grad_(False)


prepare_model_for_int8_training = prepare_model_for_kbit_training


def __getattr__(name: str) -> Any:
    if name.startswith("PeftModel"):
        return PeftModel
    if name == "utils":
        return _this
    return _gw.unknown() if name.endswith(("Config", "Type", "state_dict")) else _gw.unseen("peft." + name)
