"""What sizes a model, such as `int(math.log2(resolution))` layers, is exact. The rest is unknown."""

from typing import Any

from . import _gw

pi = 3.141592653589793
e = 2.718281828459045
inf = float("inf")


def _is_number(value: Any) -> bool:
    return _gw.is_known(value) and isinstance(value, (int, float))


def _from(value: Any) -> Any:
    """An unknown that differs between the ranks if the value does."""
    return _gw.unknown() if _is_number(value) else float(value) + _gw.unknown()


def floor(x: Any) -> Any:
    return int(x // 1) if _is_number(x) else _from(x)


def ceil(x: Any) -> Any:
    return -int(-x // 1) if _is_number(x) else _from(x)


def sqrt(x: Any) -> Any:
    return x**0.5 if _is_number(x) else _from(x)


def pow(x: Any, y: Any) -> Any:
    return float(x) ** y


def log(x: Any, base: Any = None) -> Any:
    if _is_number(x) and _is_number(base) and base >= 2:
        power, exponent = 1, 0.0
        while power < x:
            power, exponent = power * base, exponent + 1
        if power == x:
            return exponent
    return _from(x)


def log2(x: Any) -> Any:
    return log(x, 2)


def prod(values: Any, start: Any = 1) -> Any:
    for value in values:
        start = start * value
    return start
