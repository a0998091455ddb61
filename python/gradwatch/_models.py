"""Names tensors after the models that hold them. The job never says which modules are models, so it is worked out."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch.nn.parallel import DataParallel, DistributedDataParallel

from ._internals import Tensor
from ._observing import Observation

if TYPE_CHECKING:
    from ._session import Session

Module = Any

_STATISTICS = {"running_mean", "running_var", "num_batches_tracked"}


class Name(NamedTuple):
    """Where a parameter or buffer lives. Its modules are weak references."""

    model: str
    qualified: str
    root: weakref.ref[Any]
    module: weakref.ref[Any]
    attribute: str
    is_parameter: bool
    is_statistic: bool


def _unwrap(module: Module) -> Module:
    while True:
        inner = "module" if isinstance(module, (DataParallel, DistributedDataParallel)) else "_orig_mod"
        if inner not in module._modules:
            return module
        module = module._modules[inner]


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
        self._labels: dict[int, str] = {}
        self._count_by_type: Counter[str] = Counter()

    def attach(self, session: Session) -> None:
        for name in ("__init__", "__setstate__"):
            session.observe("the names of tensors", (torch.nn.Module, name, self._observe_creation))

    def _observe_creation(self, module: Module, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield
        self._modules[id(module)] = module

    def label(self, model: Module) -> str:
        """The model's class, numbered from the second of a class on: "Sequential", "Sequential#2"."""
        model = _unwrap(model)
        if id(model) not in self._labels:
            kind = type(model).__name__
            self._count_by_type[kind] += 1
            count = self._count_by_type[kind]
            self._labels[id(model)] = kind if count == 1 else f"{kind}#{count}"
            weakref.finalize(model, self._labels.pop, id(model), None)
        return self._labels[id(model)]

    def members(self, model: Module) -> Iterator[tuple[Tensor, Name]]:
        """The model's parameters and buffers."""
        root = _unwrap(model)
        for qualified, module, attribute, tensor in _members(root):
            is_parameter = attribute in module._parameters
            is_statistic = attribute in _STATISTICS and isinstance(module, torch.nn.modules.batchnorm._NormBase)
            owners = weakref.ref(root), weakref.ref(module)
            yield tensor, Name(self.label(root), qualified, *owners, attribute, is_parameter, is_statistic)

    def all(self) -> list[Module]:
        """Where two share a tensor, the earlier has the better claim to name it."""
        modules = list(self._modules.values())
        children = {id(child) for module in modules for child in module._modules.values()}
        wrappers = [module for module in modules if isinstance(module, DistributedDataParallel)]
        return wrappers + [module for module in modules if id(module) not in children]
