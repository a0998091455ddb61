"""A pretrained model in summary: a few parts, each with one weight that its backward reads.

    BertForSequenceClassification
        bert            embeddings      also saves the buffer `position_ids`
                        encoder
        classifier

Whatever lies inside a part, such as `encoder.layer[3].attention`, is the part itself. So freezing a layer freezes its
part, which may hide a fault but invents none. For the same reason, inputs and outputs are not taken to be saved.
"""

from typing import Any

from . import _gw, _launched, torch
from .dataclasses import fields
from .easydict import EasyDict
from .torch.nn.modules.module import Module

_PART_NAME = (
    "^(layers?|h|blocks?|model|transformer|pooler|dense|dropout|mlp|output|intermediate)$"
    "|embed|norm|attn|attention|proj|conv|block|head|^ln_|^wte$|^wpe$|coder$|_model$"
)


def is_part_name(name: str) -> bool:
    return not name.startswith("_") and _gw.matches(_PART_NAME, name) is not None


class Part(Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = _gw.parameter(_gw.tensor(), True)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        _gw.leave_out()
        weights = _gw.members_under(self, "parameter")
        return _gw.compute("a pretrained layer", (inputs, named, weights), reads=weights)

    def add_adapter(self) -> None:
        self.lora_A = _gw.parameter(_gw.tensor(), True)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "module":
            raise AttributeError(name)
        return self if is_part_name(name) and not name.endswith(("_dim", "_size", "_heads")) else _gw.unknown()

    def __getitem__(self, index: Any) -> Any:
        return self

    def __iter__(self) -> Any:
        return iter([self])

    def __len__(self) -> Any:
        return _gw.unknown()

    def __bool__(self) -> bool:
        return True


class Embeddings(Part):
    def __init__(self, saves_positions: bool) -> None:
        super().__init__()
        self._saves_positions = saves_positions
        if saves_positions:
            self.register_buffer("position_ids", _gw.tensor())

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return _gw.compute("embedding", (inputs, named, self.weight))

    def embed(self, inputs: Any, named: Any) -> Any:
        """With the positions, which the model takes from its buffer unless they are given."""
        if not self._saves_positions or len(inputs) > 2 or named.get("position_ids") is not None:
            return self.forward(inputs, named)
        return self.forward(inputs, named, _gw.compute("embedding", self.weight, reads=self.position_ids))


class Output(EasyDict):
    """Its fields can be read as attributes, by key, or by position."""

    def __init__(self, *values: Any, **named: Any) -> None:
        self.update(named)

    def _wrap(self, value: Any) -> Any:
        return value

    def __getitem__(self, key: Any) -> Any:
        return self.get(key) if isinstance(key, str) else self.to_tuple()[key]

    def get(self, key: Any, default: Any = None) -> Any:
        return dict.get(self, key, default)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)

    def __post_init__(self) -> None:
        """For a subclass that is a dataclass."""
        for each in fields(self):
            if getattr(self, each.name) is not None:
                self[each.name] = getattr(self, each.name)

    def to_tuple(self) -> Any:
        return tuple([value for value in dict.values(self) if value is not None])


class SummaryOutput(Output):
    """It has whatever field is asked for. Each is a tensor of its own, computed from the model's result."""

    def __init__(self, result: Any, names: Any) -> None:
        self.update({name: _gw.compute("a pretrained model", result) for name in names})
        object.__setattr__(self, "_result", result)

    def _another(self) -> Any:
        with torch.enable_grad():
            return _gw.compute("a pretrained model", self._result)

    def get(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = self._another()
        return dict.get(self, key)

    def to_tuple(self) -> Any:
        return _gw.unknown_list(self._another())


class Pretrained(Module):
    """What the base classes of transformers and diffusers have in common."""

    @property
    def device(self) -> Any:
        return _gw.unknown()

    dtype = device

    save_pretrained = push_to_hub = num_parameters = get_memory_footprint = _launched.ignore

    def add_adapter(self, *arguments: Any, **options: Any) -> None:
        add_adapters(self)


def add_adapters(model: Any) -> bool:
    """Freezes the model, and gives its inner parts something to train. False if it has no such part."""
    parts = [part for part in model.modules() if type(part) is Part]
    if parts:
        model.requires_grad_(False)
    for part in parts:
        part.add_adapter()
    return bool(parts)


def subclass(known: dict[str, Any], name: str, base: Any, **attributes: Any) -> Any:
    """The class of this name. It is made when first asked for."""
    if name not in known:

        class Named(base):  # type: ignore[misc]
            pass

        Named.__name__ = name
        for key, value in attributes.items():
            setattr(Named, key, value)
        known[name] = Named
    return known[name]
