"""Gives tracked tensors the names that their models have for them."""

from __future__ import annotations

from .._models import Models, Module
from .tensors import Registry, Tracked


class Naming:
    def __init__(self, registry: Registry, models: Models) -> None:
        self._registry, self._models = registry, models
        self._fruitless_searches = 0

    def name_model(self, model: Module, taken: set[Tracked] | None = None) -> None:
        """Names the model's tensors, but for those already `taken` by a model with a better claim."""
        taken = set() if taken is None else taken
        for tensor, name in self._models.members(model):
            tracked = self._registry.track_named(tensor)
            if tracked is None or tracked in taken:
                continue
            taken.add(tracked)
            tracked.name = name
            if name.is_parameter:  # its gradient accumulator holds it too
                tracked.idle_uses = max(tracked.idle_uses, 1 + tensor.requires_grad)

    def name_all(self) -> None:
        taken: set[Tracked] = set()
        for model in self._models.all():
            self.name_model(model, taken)

    def search(self, tracked: Tracked, likely_model: Module | None = None) -> None:
        """Looks for the name of a tensor that ought to have one. A job that makes a nameless one in every step is
        searched ever more rarely."""
        if tracked.name is not None or tracked.was_searched:
            return
        tracked.was_searched = True
        if likely_model is not None:
            self.name_model(likely_model)
            return
        count = self._fruitless_searches = self._fruitless_searches + 1
        if count < 16 or count & (count - 1) == 0:
            self.name_all()
            if tracked.name is not None:
                self._fruitless_searches = 0
