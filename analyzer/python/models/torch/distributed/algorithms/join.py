"""Training on inputs of uneven length."""

from typing import Any

from .... import _gw
from ..._common import Scope


class Join(Scope):
    def __init__(self, joinables: Any, enable: Any = True, **options: Any) -> None:
        for joinable in joinables if enable else ():
            _gw.join(joinable)
