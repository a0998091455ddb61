"""TorchScript, which keeps autograd's rules."""

from typing import Any

from .. import _gw
from ._common import Scope, nothing, same_function
from .nn.modules.module import Module

script = trace = export = unused = ignore = script_method = script_if_tracing = interface = same_function
_script_if_tracing = _overload_method = freeze = same_function
save = nothing
optimized_execution = fuser = Scope
Final = _gw.unknown()


class ScriptModule(Module):
    pass


def is_scripting() -> bool:
    return False


is_tracing = is_scripting


def annotate(the_type: Any, the_value: Any) -> Any:
    return the_value


def Attribute(value: Any, type: Any) -> Any:
    return value
