"""The words in which the catalog describes an op's arguments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


class Sample:
    """A tensor of this shape."""

    def __init__(self, *shape: int) -> None:
        self.shape = shape or (4, 4)


class Floats(Sample):
    """Random, between 0.1 and 0.9."""


class Signed(Floats):
    """Random, between -0.4 and 0.4."""


class Constant(Floats):
    """The op has no derivative for it."""


class Complex(Sample):
    pass


class Definite(Sample):
    """A symmetric, positive definite matrix."""


class Mask(Sample):
    pass


class Indices(Sample):
    """Counts 0, 1, 2, 3, 0, ..."""


class Positive(Sample):
    """Counts 1, 2, 3, 4, 1, ..."""


class Either:
    """The op is probed with each value, and only what holds for all is kept. An op's Eithers advance together."""

    def __init__(self, *values: Any) -> None:
        self.values = values


class Rest:
    """The parameter takes all remaining positional arguments."""

    def __init__(self, *values: Any) -> None:
        self.values = values


# The parameter only holds a position. Those after it are passed by keyword.
DEFAULT = object()

# Ends the name under which a function is probed with `inplace=True`.
IN_PLACE = ":inplace"


@dataclass
class Entry:
    """One op under all its names. A bare name is looked for in torch, Tensor, F and torch.special, also with a `_`."""

    names: list[str]
    arguments: dict[str, Any]


ENTRIES: list[Entry] = []


def ops(names: str, /, **arguments: Any) -> None:
    """Adds ops that take the same arguments. Spaces separate the ops, and `=` the names of one."""
    ENTRIES.extend(Entry(aliases.split("="), arguments) for aliases in names.split())
