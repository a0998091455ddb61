from typing import Any

from . import dataclasses
from .dataclasses import MISSING

define = frozen = dataclasses.dataclass
asdict = dataclasses.asdict
evolve = dataclasses.replace


def field(*, default: Any = MISSING, factory: Any = MISSING, init: bool = True, **options: Any) -> Any:
    return dataclasses.field(default=default, default_factory=factory, init=init)
