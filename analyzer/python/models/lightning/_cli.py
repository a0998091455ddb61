from typing import Any

from .. import _gw, _launched, _options, _signatures, hydra, inspect, yaml
from ..easydict import EasyDict, _plain
from ._trainer import Trainer


class LightningArgumentParser(_launched.Record):
    pass


def _build(cls: Any, given: Any) -> Any:
    """From `{class_path: ..., init_args: {...}}`, or from the arguments alone if the class is fixed."""
    given = dict(given)
    if "class_path" in given:
        cls, given = hydra.utils.get_class(given["class_path"]), given.get("init_args") or {}
    if not _launched.is_a(cls, object) or cls is None:
        return _gw.unseen("the class that the command line chooses")()
    values = {name: _argument(value) for name, value in given.items()}
    for parameter in inspect._parameters(cls):
        if parameter.kind not in ("*", "**") and parameter.default is inspect._empty:
            values.setdefault(parameter.name, _gw.unseen("an argument from the command line"))
    return cls(**values)


def _argument(value: Any) -> Any:
    if _launched.is_a(value, list):
        return [_argument(item) for item in value]
    return _build(None, value) if _launched.is_a(value, dict) and "class_path" in value else value


class LightningCLI(_launched.Record):
    def __init__(
        self,
        model_class: Any = None,
        datamodule_class: Any = None,
        *,
        trainer_class: Any = Trainer,
        trainer_defaults: Any = None,
        args: Any = None,
        run: bool = True,
        **options: Any,
    ) -> None:
        named, rest = _signatures.command_line(args if _launched.is_a(args, list) else None)
        config = EasyDict(model={}, trainer=trainer_defaults or {})
        path = named.pop("c", None) or _options.value_of(named, "config", None, required=model_class is None, kind=str)
        if path is not None:
            config._merge(yaml.load(_gw.read_text(path)))
        for key, word in named.items():
            config._put(key + ".class_path" if key in ("model", "data") else key, _options.literal(word))
        self.model = _build(model_class, _plain(config.model))
        self.trainer = _build(trainer_class, _plain(config.trainer))
        if run:
            getattr(self.trainer, rest[0] if rest else "fit")(self.model)
