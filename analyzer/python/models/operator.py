from typing import Any


def add(a: Any, b: Any) -> Any:
    return a + b


def iadd(a: Any, b: Any) -> Any:
    a += b
    return a


def sub(a: Any, b: Any) -> Any:
    return a - b


def mul(a: Any, b: Any) -> Any:
    return a * b


def truediv(a: Any, b: Any) -> Any:
    return a / b


def matmul(a: Any, b: Any) -> Any:
    return a @ b


def neg(a: Any) -> Any:
    return -a


def or_(a: Any, b: Any) -> Any:
    return a | b


def and_(a: Any, b: Any) -> Any:
    return a & b


def eq(a: Any, b: Any) -> Any:
    return a == b


def ne(a: Any, b: Any) -> Any:
    return a != b


def lt(a: Any, b: Any) -> Any:
    return a < b


def le(a: Any, b: Any) -> Any:
    return a <= b


def gt(a: Any, b: Any) -> Any:
    return a > b


def ge(a: Any, b: Any) -> Any:
    return a >= b


def index(a: Any) -> Any:
    return a


def getitem(container: Any, key: Any) -> Any:
    return container[key]


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


def _follow(value: Any, path: Any) -> Any:
    for name in path.split("."):
        value = getattr(value, name)
    return value


def itemgetter(*keys: Any) -> Any:
    return lambda value: _one_or_all([value[key] for key in keys])


def attrgetter(*paths: Any) -> Any:
    return lambda value: _one_or_all([_follow(value, path) for path in paths])


def methodcaller(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return lambda value: getattr(value, name)(*arguments, **keywords)
