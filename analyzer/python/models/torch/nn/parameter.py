"""Parameter, under the name of its home."""

from typing import Any

from .._common import new_parameter
from .._tensor import Parameter as Parameter


class UninitializedParameter(Parameter):
    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return new_parameter()
