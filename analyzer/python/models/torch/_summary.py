"""Stand-ins for other libraries' networks and functions, where following each layer would tell nothing more."""

from typing import Any

from .. import _gw
from . import nn
from ._common import computed, new_parameter


class Body(nn.Module):
    """A stack of layers as one: it saves its input, its weights and its buffers, and nothing that it returns.

    Any part of it, by index, slice or name, is the whole again.
    """

    def __init__(self, norm_layer: Any = None, has_position_index: Any = False) -> None:
        self.stem = nn.Conv2d(_gw.unknown(), _gw.unknown(), _gw.unknown(), bias=False)
        self.hidden = nn.Conv2d(_gw.unknown(), _gw.unknown(), _gw.unknown())
        self.norm = nn.Identity() if norm_layer is None else norm_layer(_gw.unknown())
        self.has_position_index = has_position_index
        if has_position_index:
            self.relative_position_bias_table = new_parameter()
            self.register_buffer("relative_position_index", _gw.tensor())

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        x = self.norm(self.hidden(self.stem(x)))
        if self.has_position_index:
            x = x + self.relative_position_bias_table[self.relative_position_index]
        return computed("layers", x, args, kwargs)

    def __getitem__(self, index: Any) -> Any:
        return self

    def __iter__(self) -> Any:
        return iter([self])

    def __len__(self) -> Any:
        return _gw.unknown()

    def __getattr__(self, name: str) -> Any:
        return part_or_data(self, name)


def part_or_data(body: Any, name: str) -> Any:
    """An attribute that a summary lacks is a setting if its name says so, and else a part of the body."""
    if name.startswith("_") or name in ("module", "weight", "bias", "parametrizations"):
        raise AttributeError(name)
    settings = ("features", "channels", "dim", "size", "cfg", "config", "info", "classes", "patches", "shape", "dtype")
    return _gw.unknown() if name.endswith(settings) or name.startswith(("num_", "get_", "set_")) else body


class Classifier(nn.Module):
    """A body, and a linear head under the name by which users replace it."""

    def __init__(
        self, head: str, norm_layer: Any = None, has_position_index: Any = False, indexed: Any = False
    ) -> None:
        self.features = Body(norm_layer, has_position_index)
        self._head = head
        linear = nn.Linear(_gw.unknown(), _gw.unknown())
        setattr(self, head, Head(linear) if indexed else linear)

    def forward(self, x: Any) -> Any:
        return getattr(self, self._head)(self.features(x))

    def __getattr__(self, name: str) -> Any:
        return part_or_data(self.features, name)


class Head(nn.Module):
    """A Sequential of which only the last, linear layer counts. Every index and name means that one."""

    def __init__(self, head: Any) -> None:
        self.head = head

    def forward(self, x: Any) -> Any:
        return self.head(x)

    def __getitem__(self, index: Any) -> Any:
        return nn.Identity() if _gw.is_known(index) and isinstance(index, slice) else self.head

    def __setitem__(self, index: Any, head: Any) -> None:
        self.head = head

    def __iter__(self) -> Any:
        return iter([self.head])


class Pure(nn.Module):
    """A layer without parameters or buffers, which neither saves nor writes the caller's tensors."""

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return computed(self.__class__.__name__, args, kwargs)


def pure(name: str) -> Any:
    """The layer or function of this name in a library that has only such."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return computed(name, args, kwargs)

    return Pure if name[0].isupper() else call
