from typing import Any

from .abc import _Structural
from .argparse import Namespace
from .functools import partial


def _function() -> None:
    pass


SimpleNamespace = Namespace
FunctionType = LambdaType = type(_function)
NoneType = type(None)


class MethodType(partial):
    def __init__(self, function: Any, instance: Any) -> None:
        super().__init__(function, instance)
        self.__func__ = function
        self.__self__ = instance


class GeneratorType(metaclass=_Structural):
    _method = "__next__"


def MappingProxyType(mapping: Any) -> Any:
    return mapping
