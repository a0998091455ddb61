"""Tells the log which tensors are parameters and buffers, and knows their names by the log's ids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .._internals import Tensor
from .._models import Module, Name
from .._observing import Observation
from .._session import Session
from .log import Log


class Naming:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._names: dict[int, Name] = {}
        self._shapes: dict[int, tuple[int, ...]] = {}  # also of parameters that no model holds
        self._sweep_at = 1024
        self._searches = 0  # since a model or an optimizer was last met

    def attach(self, log: Log) -> None:
        self._log = log
        self._session.observe("the names of tensors", (torch.optim.Optimizer, "__init__", self._observe_optimizer))
        self._session.loop.after_step.append(self._after_step)
        self.name_all()

    def name_of(self, tensor_id: int) -> Name | None:
        return self._names.get(tensor_id)

    def is_known(self, tensor_id: int) -> bool:
        return tensor_id in self._shapes

    def label_id(self, tensor_id: int, shape: Sequence[int]) -> tuple[int, bool]:
        """Also says whether the label will stay the same. `shape` is for a tensor that is not known."""
        name, trace = self._names.get(tensor_id), self._session.trace
        shape = self._shapes.get(tensor_id, tuple(shape))
        if name is None:
            return trace.label_id(None, None, shape), tensor_id in self._shapes
        return trace.label_id(name.model, name.qualified, shape), name.label.is_settled

    def find_names(self, tensors: list[Tensor], model: Module | None = None) -> None:
        """For parameters or buffers of which some have no name yet, of the given model if it is known."""
        if model is None:
            self.search()
        else:
            self.name_model(model)
        for tensor in tensors:
            if not self._log.are_named([tensor]):
                self._add(tensor, tensor.requires_grad)

    def search(self) -> bool:
        """A job that makes a nameless tensor in every step is searched ever more rarely."""
        self._searches += 1
        is_due = self._searches < 16 or self._searches & (self._searches - 1) == 0
        if is_due:
            self.name_all()
        return is_due

    def name_all(self) -> None:
        for model in reversed(self._session.models.all()):  # the one with the best claim has the last word
            self.name_model(model)

    def name_model(self, model: Module) -> None:
        for tensor, name in reversed(list(self._session.models.members(model))):
            tensor_id = self._add(tensor, name.is_parameter)
            if tensor_id:
                self._names[tensor_id] = name

    def _add(self, tensor: Tensor, is_parameter: bool) -> int:
        if len(self._shapes) >= self._sweep_at:
            self._sweep()
        tensor_id = self._log.name(tensor, is_parameter)
        if tensor_id:
            self._shapes[tensor_id] = tuple(tensor.shape)
        return tensor_id

    def _sweep(self) -> None:
        self._session.trace.before_record()  # while the rows of those tensors can still be labelled
        for tensor_id in self._log.sweep():
            self._names.pop(tensor_id, None)
            self._shapes.pop(tensor_id, None)
        self._sweep_at = max(1024, 2 * len(self._shapes))

    def _observe_optimizer(self, optimizer: Any, /, *_args: Any, **_kwargs: Any) -> Observation:
        yield
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        if not self._log.are_named(parameters) or any(type(each) is not torch.nn.Parameter for each in parameters):
            self._searches = 0
            self.name_all()

    def _after_step(self) -> None:
        """Finds the models that no optimizer steps and no wrapper holds."""
        step = self._session.trace.step
        if step & (step - 1) == 0:
            self.name_all()
