"""Containers. Their elements are their members, so there is no second list to keep in step."""

from typing import Any

from .... import _gw
from .module import Module


class Unseen(Module):
    """Holds the place of an element that unseen code made."""

    def __init__(self, module: Any) -> None:
        self.unseen = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.unseen(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unseen, name)


class Container(Module):
    _kind: Any = "child"

    def add_module(self, name: Any, module: Any) -> None:
        setattr(
            self, name if _gw.is_known(name) else str(len(self)), module if _gw.is_known(module) else Unseen(module)
        )

    def _elements(self) -> Any:
        return [element for _, element in _gw.members(self, self._kind)]

    def __len__(self) -> int:
        return len(_gw.members(self, self._kind))


class List(Container):
    # None is an element too, but no member.
    _has_gaps = False
    _count = 0

    def __init__(self, modules: Any = None) -> None:
        if modules is not None:
            self.extend(modules)

    def _elements(self) -> Any:
        return [getattr(self, str(i)) for i in range(self._count)] if self._has_gaps else super()._elements()

    def __len__(self) -> int:
        return self._count if self._has_gaps else super().__len__()

    def _replace(self, elements: Any) -> None:
        for name, _ in _gw.members(self, self._kind):
            delattr(self, name)
        self._count = 0
        self.extend(elements)

    def append(self, module: Any) -> Any:
        position = len(self)
        self.add_module(str(position), module)
        if module is None or self._has_gaps:
            self._has_gaps = True
            self._count = position + 1
        return self

    def extend(self, modules: Any) -> Any:
        for module in modules:
            self.append(module)
        return self

    __iadd__ = extend

    def insert(self, index: Any, module: Any) -> None:
        elements = self._elements()
        elements.insert(index, module)
        self._replace(elements)

    def pop(self, key: Any) -> Any:
        elements = self._elements()
        element = elements.pop(key)
        self._replace(elements)
        return element

    def __delitem__(self, index: Any) -> None:
        elements = self._elements()
        del elements[index]
        self._replace(elements)

    def __setitem__(self, index: Any, module: Any) -> None:
        self.add_module(str(index) if self._has_gaps else _gw.members(self, self._kind)[index][0], module)

    def __getitem__(self, index: Any) -> Any:
        found = self._elements()[index]
        return self._like(found) if _gw.is_known(index) and isinstance(index, slice) else found

    def __iter__(self) -> Any:
        return iter(self._elements())

    def __add__(self, other: Any) -> Any:
        return self._like([*self, *other])

    def _like(self, elements: Any) -> Any:
        return ModuleList(elements)


class ModuleList(List):
    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError


class ParameterList(List):
    _kind = "parameter"


class Sequential(List):
    def __init__(self, *args: Any) -> None:
        if len(args) == 1 and _gw.is_known(args[0]) and isinstance(args[0], dict):
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            for position, module in enumerate(args):
                self.add_module(str(position), module)

    def forward(self, input: Any) -> Any:
        for _, module in _gw.members(self, "child"):
            input = module(input)
        return input

    def _like(self, elements: Any) -> Any:
        return Sequential(*elements)


class Dict(Container):
    def __init__(self, modules: Any = None) -> None:
        if modules is not None:
            self.update(modules)

    def update(self, modules: Any) -> None:
        for name, module in modules.items() if hasattr(modules, "items") else modules:
            self.add_module(name, module)

    def items(self) -> Any:
        return _gw.members(self, self._kind)

    def keys(self) -> Any:
        return [name for name, _ in _gw.members(self, self._kind)]

    def values(self) -> Any:
        return self._elements()

    def pop(self, key: Any) -> Any:
        element = self[key]
        delattr(self, key)
        return element

    def __getitem__(self, key: Any) -> Any:
        elements = dict(_gw.members(self, self._kind))
        return elements[key] if key in elements else getattr(self, key)

    def __setitem__(self, key: Any, module: Any) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: Any) -> None:
        delattr(self, key)

    def __contains__(self, key: Any) -> bool:
        return key in dict(_gw.members(self, self._kind))

    def __iter__(self) -> Any:
        return iter(self.keys())


class ModuleDict(Dict):
    pass


class ParameterDict(Dict):
    _kind = "parameter"
