from typing import Any

ABCMeta = type


class ABC:
    pass


def abstractmethod(function: Any) -> Any:
    return function


abstractproperty = property
abstractclassmethod = classmethod
abstractstaticmethod = staticmethod


class _Structural(type):
    """For a class whose instances are also those of its own `_builtins`, and whatever has its own `_method`."""

    def __instancecheck__(cls, value: Any) -> bool:
        own = vars(cls)
        if cls in type(value).__mro__ or isinstance(value, own.get("_builtins", ())):
            return True
        method = own.get("_method")
        return callable(value) if method == "__call__" else method is not None and hasattr(value, method)
