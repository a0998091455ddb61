"""Prints, as JSON, what each op of the catalog does in the PyTorch of this interpreter.

Nothing is read from PyTorch's source: each fact is the outcome of an experiment. For `mul(input, other)`, with only
`input` requiring grad:

    saved    forward, bump the version of `other`, backward: it raises
    read     forward, overwrite `other` through `.data`, backward: the gradient changes
    holds    forward, backward, backward: the second raises
"""

from __future__ import annotations

import json
import math
import operator
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from catalog import ENTRIES
from samples import (
    DEFAULT,
    IN_PLACE,
    Complex,
    Constant,
    Definite,
    Either,
    Entry,
    Floats,
    Indices,
    Mask,
    Positive,
    Rest,
    Sample,
    Signed,
)

SPACES = {
    "torch": torch,
    "Tensor": torch.Tensor,
    "F": torch.nn.functional,
    "torch.special": torch.special,
    "torch.linalg": torch.linalg,
    "torch.fft": torch.fft,
}
SEARCHED = ("torch", "Tensor", "F", "torch.special")


def function_named(name: str) -> Any:
    if name == "Tensor.index":
        return operator.getitem
    space, _, attribute = name.partition(":")[0].rpartition(".")
    found = getattr(SPACES[space], attribute, None)
    return found if callable(found) else None


def functions_of(entry: Entry) -> Iterator[tuple[str, Callable[..., Any], dict[str, Any]]]:
    for alias in entry.names:
        if "." in alias:
            names = [alias]
        elif alias.startswith("__"):
            names = [f"Tensor.{alias}"]
        else:
            names = [f"{space}.{alias}{suffix}" for suffix in ("", "_") for space in SEARCHED]
        for name in names:
            if function := function_named(name):
                yield name, function, entry.arguments
                if "inplace" in entry.arguments and name.startswith("F.") and not name.endswith("_"):
                    yield name + IN_PLACE, function, {**entry.arguments, "inplace": True}


def variants(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    count = max((len(value.values) for value in arguments.values() if isinstance(value, Either)), default=1)
    return [
        {name: value.values[i] if isinstance(value, Either) else value for name, value in arguments.items()}
        for i in range(count)
    ]


def samples_in(value: Any) -> list[Sample]:
    items = value.values if isinstance(value, Rest) else value if isinstance(value, (list, tuple)) else [value]
    return [item for item in items if isinstance(item, Sample)]


def drawn(sample: Sample) -> Any:
    if isinstance(sample, (Indices, Positive, Mask)):
        counts = torch.arange(math.prod(sample.shape)).reshape(sample.shape) % 4
        return counts > 1 if isinstance(sample, Mask) else counts + isinstance(sample, Positive)
    if isinstance(sample, Complex):
        return torch.rand(sample.shape, dtype=torch.cfloat)
    values = torch.rand(sample.shape) * 0.8 + (-0.4 if isinstance(sample, Signed) else 0.1)
    return values @ values.T + torch.eye(len(values)) if isinstance(sample, Definite) else values


def can_require_grad(value: Any) -> bool:
    return any(isinstance(s, (Floats, Complex, Definite)) and not isinstance(s, Constant) for s in samples_in(value))


def memory_of(tensor: Any) -> int:
    return int(tensor.storage().data_ptr())


class Call:
    """One forward of an op, with the same values each time. Only the argument `tracked` requires grad."""

    def __init__(self, function: Any, arguments: dict[str, Any], tracked: str = "", strided: bool = False) -> None:
        torch.default_generator.manual_seed(0)
        self.tensors: dict[str, list[Any]] = {name: [] for name, value in arguments.items() if samples_in(value)}
        self.leaves: list[Any] = []
        self.tracked, self.strided = tracked, strided
        positional: list[Any] = []
        keywords = {}
        by_keyword = False
        for name, value in arguments.items():
            if value is DEFAULT:
                by_keyword = True
            elif by_keyword:
                keywords[name] = self.made(name, value)
            else:
                positional += self.made(name, value.values) if isinstance(value, Rest) else [self.made(name, value)]
        before = {name: tensors[0]._version for name, tensors in self.tensors.items()}
        self.returned = function(*positional, **keywords)
        self.written = next((name for name in before if self.tensors[name][0]._version != before[name]), None)
        if self.written:
            self.returned = self.tensors.pop(self.written)[0]
        self.results = list(self.returned) if isinstance(self.returned, (tuple, list)) else [self.returned]
        self.roots = [result for result in self.results if getattr(result, "requires_grad", False)]

    def made(self, name: str, value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return type(value)(self.made(name, item) for item in value)
        if not isinstance(value, Sample):
            return value
        tensor = drawn(value)
        if self.strided:
            backwards = list(reversed(range(tensor.dim())))
            tensor = tensor.permute(backwards).contiguous().permute(backwards)
        if name == self.tracked:
            self.leaves.append(tensor.requires_grad_())
        self.tensors[name].append(tensor.clone())
        return self.tensors[name][-1]

    def viewed(self) -> str | None:
        first = self.results[0]
        if not torch.is_tensor(first):
            return None
        return next((name for name, tensors in self.tensors.items() if memory_of(tensors[0]) == memory_of(first)), None)

    def candidates(self) -> dict[str, list[Any]]:
        """The tensors that the caller could overwrite before backward."""
        return {**self.tensors, **{f"result{i or ''}": [result] for i, result in enumerate(self.results)}}

    def backward(self) -> list[Any]:
        torch.default_generator.manual_seed(1)
        weights = [torch.randn(root.shape, dtype=root.dtype) for root in self.roots]
        return list(torch.autograd.grad(self.roots, self.leaves, weights, allow_unused=True))

    def backward_raises(self, words: str) -> bool:
        try:
            self.backward()
        except RuntimeError as error:
            if words not in str(error):
                raise
            return True
        return False

    def is_saved(self, what: str) -> bool:
        for tensor in self.candidates()[what]:
            tensor.detach().copy_(tensor.detach().clone())
        return self.backward_raises("modified by an inplace operation")

    def is_read(self, what: str, true_gradients: list[Any]) -> bool:
        for tensor in self.candidates()[what]:
            if tensor.is_floating_point() or tensor.is_complex():
                tensor.data.mul_(-9.7).sub_(0.3)
            elif tensor.dtype == torch.bool:
                tensor.data.logical_not_()
            else:
                tensor.data.zero_()
        return not all(a is b or torch.allclose(a, b, equal_nan=True) for a, b in zip(self.backward(), true_gradients))


def accepts(function: Any, arguments: dict[str, Any], strided: bool = False) -> bool:
    try:
        return Call(function, arguments, strided=strided).returned is not NotImplemented
    except (TypeError, RuntimeError, AttributeError, ValueError, IndexError):
        return False


def graph_facts(function: Any, arguments: dict[str, Any], tracked: str) -> dict[str, Any]:
    """What the graph keeps when only `tracked` requires grad. A save's value is [read, only if dense]."""

    def call(strided: bool = False) -> Call:
        return Call(function, arguments, tracked, strided)

    first = call()
    try:
        gradients = first.backward()
    except RuntimeError as error:
        if "not implemented" not in str(error):
            raise
        return {"holds": False, "saves": {}, "candidates": []}
    candidates = [] if first.viewed() else list(first.candidates())
    saved = [what for what in candidates if call().is_saved(what)]
    takes_strided = bool(saved) and accepts(function, arguments, strided=True)
    return {
        "holds": first.backward_raises("a second time"),
        "saves": {w: [call().is_read(w, gradients), takes_strided and not call(True).is_saved(w)] for w in saved},
        "candidates": candidates,
    }


def result_facts(plain: Call, tracking: list[Call]) -> dict[str, Any]:
    kinds = [
        "value"
        if not torch.is_tensor(result)
        else "tensor"
        if any(call.results[i].requires_grad for call in tracking)
        else "plain"
        for i, result in enumerate(plain.results)
    ]
    if len(kinds) > 1 and plain.viewed():
        return {"results": kinds[:1], "many": True}
    is_named = type(plain.returned).__module__ == "torch.return_types"
    return {"results": kinds, "fields": re.findall(r"^(\w+)=", repr(plain.returned), re.M) if is_named else None}


def probed(function: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    plain = Call(function, arguments)
    calls = {name: Call(function, arguments, name) for name, value in arguments.items() if can_require_grad(value)}
    tracking = {name: call for name, call in calls.items() if call.roots}
    view = plain.viewed()
    takes_strided = bool(view) and accepts(function, arguments, strided=True)
    return {
        "tensors": [
            name
            for name, value in arguments.items()
            if samples_in(value) and not any(accepts(function, {**arguments, name: number}) for number in (2.0, 1))
        ],
        "graphs": {name: graph_facts(function, arguments, name) for name in tracking},
        "writes": plain.written,
        "view": view,
        "may_copy": takes_strided and not Call(function, arguments, strided=True).viewed(),
        "strided": bool(view) and not plain.results[0].is_contiguous(),
        **result_facts(plain, list(tracking.values())),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    entries = []
    for entry in ENTRIES:
        found = {}
        for name, function, arguments in functions_of(entry):
            try:
                found[name] = [probed(function, variant) for variant in variants(arguments)]
            except Exception as error:
                raise RuntimeError(f"cannot probe {name}") from error
        entries.append(found)
    json.dump({"version": ".".join(torch.__version__.split(".")[:2]), "entries": entries}, sys.stdout)


if __name__ == "__main__":
    main()
