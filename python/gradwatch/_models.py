"""Names tensors after the models that hold them. The job never says which modules are models, so it is worked out."""

from __future__ import annotations

import gc
import weakref
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch.nn.parallel import DataParallel, DistributedDataParallel

from . import _variables as variables
from ._internals import Tensor
from ._observing import Observation

if TYPE_CHECKING:
    from ._session import Session

Module = Any

_STATISTICS = {"running_mean", "running_var", "num_batches_tracked"}


class Label:
    """A model's. It outlives the model, for the records that still name it."""

    text = ""
    is_settled = False
    census = -1  # how many modules had been made when it was chosen


class Name(NamedTuple):
    """Where a parameter or buffer lives. Its modules are weak references."""

    models: Models
    label: Label
    qualified: str
    root: weakref.ref[Any]
    module: weakref.ref[Any]
    attribute: str
    is_parameter: bool
    is_statistic: bool

    @property
    def model(self) -> str:
        root = self.root()
        return self.label.text if self.label.is_settled or root is None else self.models.label(root)


def _unwrap(module: Module) -> Module:
    while True:
        inner = "module" if isinstance(module, (DataParallel, DistributedDataParallel)) else "_orig_mod"
        if inner not in module._modules or module._modules[inner] is None:  # a scripted module has no `get`
            return module
        module = module._modules[inner]


def _existing(bases: tuple[type, ...]) -> list[Any]:
    """`isinstance` would ask each object of the job for its `__class__`, which runs the job's code."""
    objects = gc.get_objects()
    kinds = {id(kind): kind for kind in map(type, objects)}
    wanted = {key for key, kind in kinds.items() if issubclass(kind, bases)}
    return [each for each in objects if id(type(each)) in wanted]


def _modules_below(module: Module, prefix: str, seen: set[int]) -> Iterator[tuple[str, Module]]:
    """`named_modules` fails on a module that cannot be hashed, such as a dataclass, and the job may override it."""
    seen.add(id(module))
    yield prefix, module
    for name, child in module._modules.items():
        if child is not None and id(child) not in seen:
            yield from _modules_below(child, f"{prefix}.{name}", seen)


def _members(root: Module) -> Iterator[tuple[str, Module, str, Tensor]]:
    """Each parameter and buffer, with its qualified name, its module and its attribute there."""
    for prefix, module in _modules_below(root, "", set()):
        for attribute, tensor in (*module._parameters.items(), *module._buffers.items()):
            if tensor is not None:
                yield f"{prefix}.{attribute}".lstrip(".").replace("_orig_mod.", ""), module, attribute, tensor


class Models:
    """A model is a module that DDP wraps, or one that no other module holds."""

    def __init__(self) -> None:
        # Keyed by id, because a module may define equality.
        self._modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()
        self._census = 0
        self._is_training = False
        self._labels: dict[int, Label] = {}
        self._uses: Counter[str] = Counter()  # of the settled labels

    def attach(self, session: Session) -> None:
        session.loop.before_next_backward.append(self._begin_training)
        for name in ("__init__", "__setstate__"):
            session.observe("the names of tensors", (torch.nn.Module, name, self._observe_creation))
        for each in _existing((torch.nn.Module, torch.optim.Optimizer)):  # `watch()` may come after they were made
            if isinstance(each, torch.optim.Optimizer):
                session.loop.follow_optimizer(each)
            elif "_modules" in vars(each):
                self._modules[id(each)] = each

    def _begin_training(self) -> None:
        self._is_training = True

    def _observe_creation(self, module: Module, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield
        self._modules[id(module)] = module
        self._census += 1

    def label(self, model: Module) -> str:
        """The model's class, such as "ResNet". Where that would not tell it from another model, it is the user's
        variable or attribute, such as "agent.critic", or failing that "ResNet#2". Until the first
        backward, the job may still be making its models, so the label can change."""
        model = _unwrap(model)
        label = self._label_of(model)
        if not label.is_settled and (self._is_training or label.census != self._census):
            text = self._choose_label(model)
            label.text = f"{text}#{self._uses[text] + 1}" if self._uses[text] else text
            label.is_settled, label.census = self._is_training, self._census
            self._uses[text] += label.is_settled
        return label.text

    def is_settled(self, model: Module) -> bool:
        """Whether its label will stay the same."""
        return self._label_of(_unwrap(model)).is_settled

    def _label_of(self, model: Module) -> Label:
        if id(model) not in self._labels:
            self._labels[id(model)] = Label()
            weakref.finalize(model, self._labels.pop, id(model), None)
        return self._labels[id(model)]

    def _choose_label(self, model: Module) -> str:
        kind = type(model).__name__
        others = [other for other in map(_unwrap, self.all()) if other is not model]
        if not self._uses[kind] and all(type(other).__name__ != kind for other in others):
            return kind
        return variables.name_of(each for each in list(self._modules.values()) if _unwrap(each) is model) or kind

    def members(self, model: Module) -> Iterator[tuple[Tensor, Name]]:
        """The model's parameters and buffers."""
        root = _unwrap(model)
        self.label(root)
        label = self._label_of(root)
        for qualified, module, attribute, tensor in _members(root):
            is_parameter = attribute in module._parameters
            is_statistic = attribute in _STATISTICS and isinstance(module, torch.nn.modules.batchnorm._NormBase)
            owners = weakref.ref(root), weakref.ref(module)
            yield tensor, Name(self, label, qualified, *owners, attribute, is_parameter, is_statistic)

    def all(self) -> list[Module]:
        """Where two share a tensor, the earlier has the better claim to name it."""
        modules = list(self._modules.values())
        children = {id(child) for module in modules for child in module._modules.values()}
        wrappers = [module for module in modules if isinstance(module, DistributedDataParallel)]
        return wrappers + [module for module in modules if id(module) not in children]
