from typing import Any

from . import _gw, _signatures, inspect, sys


def Fire(component: Any = None, command: Any = None, name: Any = None) -> Any:
    named, rest = _signatures.command_line(command.split() if isinstance(command, str) else command)
    if component is None:
        component = {name: value for name, value in vars(sys.modules["__main__"]).items() if inspect.isfunction(value)}
    while _gw.is_known(component):
        if isinstance(component, dict):
            component = component[_signatures.pick(component, rest)]
        elif isinstance(component, type):
            component = _signatures.call(component, named, rest)
        elif callable(component):
            return _signatures.call(component, named, rest)
        else:
            component = getattr(component, _signatures.pick(vars(type(component)), rest))
    return component
