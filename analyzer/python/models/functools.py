from typing import Any

from . import _gw


class partial:
    def __init__(self, function: Any, /, *arguments: Any, **keywords: Any) -> None:
        self.func = function
        self.args = arguments
        self.keywords = keywords

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.func(*self.args, *arguments, **{**self.keywords, **keywords})


def partialmethod(function: Any, /, *first: Any, **preset: Any) -> Any:
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return function(self, *first, *arguments, **{**preset, **keywords})

    return method


def update_wrapper(wrapper: Any, wrapped: Any, *names: Any, **more_names: Any) -> Any:
    wrapper.__name__ = getattr(wrapped, "__name__", "")
    wrapper.__wrapped__ = wrapped
    return wrapper


def wraps(wrapped: Any, *names: Any, **more_names: Any) -> Any:
    return lambda wrapper: update_wrapper(wrapper, wrapped)


def reduce(function: Any, iterable: Any, *initial: Any) -> Any:
    if not _gw.is_known(iterable):
        return iterable
    started, result = bool(initial), initial[0] if initial else None
    for item in iterable:
        result = function(result, item) if started else item
        started = True
    return result


def cache(function: Any) -> Any:
    results: dict[Any, Any] = {}

    def cached(*arguments: Any, **keywords: Any) -> Any:
        if not all(_gw.is_known(value) for value in (*arguments, *keywords.values())):
            return function(*arguments, **keywords)
        key = (*arguments, *keywords.items())
        if key not in results:
            results[key] = function(*arguments, **keywords)
        return results[key]

    wrapper = update_wrapper(cached, function)
    wrapper.cache_clear = results.clear
    return wrapper


def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
    return cache(maxsize) if callable(maxsize) else cache


def cached_property(function: Any) -> Any:
    name = "_cached_" + function.__name__

    def put(self: Any, value: Any) -> None:
        setattr(self, name, (value,))

    def get(self: Any) -> Any:
        if name not in vars(self):
            put(self, function(self))
        return getattr(self, name)[0]

    return property(get, put)


def singledispatch(fallback: Any) -> Any:
    cases: list[Any] = []

    def dispatch(value: Any, *arguments: Any, **keywords: Any) -> Any:
        for kind, function in cases[::-1]:
            if isinstance(value, kind):
                return function(value, *arguments, **keywords)
        return fallback(value, *arguments, **keywords)

    def register(kind: Any, function: Any = None) -> Any:
        if not isinstance(kind, type):  # The type is in an annotation, which is not evaluated.
            kind, function = object, _gw.unseen("functools.singledispatch")
        if function is None:
            return lambda function: register(kind, function)
        cases.append((kind, function))
        return function

    wrapper = update_wrapper(dispatch, fallback)
    wrapper.register = register
    return wrapper
