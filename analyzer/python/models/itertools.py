from typing import Any

from . import _gw

_ENDLESS = 1_000_000_000


class chain:
    def __new__(cls, *iterables: Any) -> Any:
        return chain.from_iterable(iterables)

    @staticmethod
    def from_iterable(iterables: Any) -> Any:
        for iterable in iterables:
            yield from iterable


def count(start: Any = 0, step: Any = 1) -> Any:
    return iter(range(start, start + step * _ENDLESS, step))


def repeat(element: Any, times: Any = None) -> Any:
    return iter(_gw.unknown_list(element) if times is None else [element] * times)


def cycle(iterable: Any) -> Any:
    if not _gw.is_known(iterable):
        return iterable
    if isinstance(iterable, (list, tuple, str, range)):
        return iter(list(iterable) * 8)
    return repeat(next(iter(iterable)))


def islice(iterable: Any, *bounds: Any) -> Any:
    if not _gw.is_known(iterable):
        return iterable
    return iter(list(iterable)[slice(*bounds)])


def tee(iterable: Any, n: int = 2) -> Any:
    items = list(iterable)
    return tuple([iter(items) for _ in range(n)])


def pairwise(iterable: Any) -> Any:
    items = list(iterable)
    return zip(items, items[1:])


def starmap(function: Any, iterable: Any) -> Any:
    return (function(*arguments) for arguments in iterable)


def compress(data: Any, selectors: Any) -> Any:
    return (item for item, selected in zip(data, selectors) if selected)


def filterfalse(predicate: Any, iterable: Any) -> Any:
    return (item for item in iterable if not (predicate or bool)(item))


def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Any:
    total = initial
    if initial is not None:
        yield initial
    for item in iterable:
        total = item if total is None else total + item if func is None else func(total, item)
        yield total


def zip_longest(*iterables: Any, fillvalue: Any = None) -> Any:
    lists = [list(iterable) for iterable in iterables]
    longest = max([len(items) for items in lists])
    if not _gw.is_known(longest):
        return zip(*lists)
    return zip(*[items + [fillvalue] * (longest - len(items)) for items in lists])


def product(*iterables: Any, repeat: int = 1) -> Any:
    rows: list[Any] = [()]
    for items in [list(iterable) for iterable in iterables] * repeat:
        rows = [(*row, item) for row in rows for item in items]
    return iter(rows)


def combinations(iterable: Any, r: int) -> Any:
    items = list(iterable)
    if r == 0:
        return iter([()])
    return ((item, *rest) for i, item in enumerate(items) for rest in combinations(items[i + 1 :], r - 1))


def permutations(iterable: Any, r: Any = None) -> Any:
    items = list(iterable)
    r = len(items) if r is None else r
    if not _gw.is_known(r):
        return r
    if r == 0:
        return iter([()])
    return ((item, *rest) for i, item in enumerate(items) for rest in permutations(items[:i] + items[i + 1 :], r - 1))
