import contextlib
import copy
import functools
import inspect
import itertools
import math
import operator
import re
import types

from packaging import version
from tqdm import trange
from tqdm.auto import tqdm


def scale(x, factor=2, *rest, shift=0, **others):
    return x * factor + shift


assert functools.partial(scale, shift=1)(3, 3) == 10
assert functools.reduce(operator.mul, [2, 3, 4]) == 24
assert functools.wraps(scale)(lambda: 0).__name__ == "scale"
assert functools.lru_cache(maxsize=None)(scale)(2) == 4
made = functools.cache(lambda size: [size])
assert made(1) is made(1) and made(1) is not made(2)
assert operator.attrgetter("a.b")(types.SimpleNamespace(a=types.SimpleNamespace(b=1))) == 1
assert operator.itemgetter(1, 0)("ab") == ("b", "a")
assert types.MethodType(scale, 4)() == 8

assert list(inspect.signature(scale).parameters) == ["x", "factor", "rest", "shift", "others"]
assert inspect.signature(scale).parameters["x"].default is inspect.Parameter.empty
assert inspect.getfullargspec(scale)[:5] == (["x", "factor"], "rest", "others", (2,), ["shift"])
assert inspect.isfunction(scale) and not inspect.isclass(scale) and not inspect.isfunction(dict)

assert list(itertools.chain([1], (2, 3))) == [1, 2, 3]
assert list(itertools.chain.from_iterable([[1], [2]])) == [1, 2]
assert list(itertools.product("ab", [1])) == [("a", 1), ("b", 1)]
assert list(itertools.combinations([1, 2, 3], 2)) == [(1, 2), (1, 3), (2, 3)]
assert list(itertools.permutations([1, 2])) == [(1, 2), (2, 1)]
assert list(itertools.zip_longest([1, 2], [3])) == [(1, 3), (2, None)]
assert list(itertools.accumulate([1, 2, 3])) == [1, 3, 6]
assert list(itertools.islice([1, 2, 3], 1, None)) == [2, 3]
assert list(zip([1, 2, 3], itertools.cycle("ab"))) == [(1, "a"), (2, "b"), (3, "a")]
assert tuple(itertools.repeat(3, 2)) == (3, 3)
assert next(itertools.count(5)) == 5
assert list(tqdm([1, 2], disable=True)) == [1, 2] and list(trange(2, disable=True)) == [0, 1]

events = []


@contextlib.contextmanager
def noted(name):
    events.append(name)
    yield name.upper()
    events.append("/" + name)


with noted("a") as given, contextlib.nullcontext(1) as one, contextlib.ExitStack() as stack:
    stack.callback(events.append, "last")
    stack.callback(events.append, "first")
    events.append(given * one)
assert events == ["a", "A", "first", "last", "/a"]

nested = {"a": [1]}
assert copy.copy(nested)["a"] is nested["a"] and copy.deepcopy(nested)["a"] is not nested["a"]

assert (int(math.log(256, 2)), math.log2(8), math.ceil(2.5), math.floor(-2.5), math.sqrt(16)) == (8, 3, 3, -3, 4)
assert version.parse("1.13.1+cpu") < version.parse("2.0") <= version.Version("2.0.0")

assert re.match(r"layer(\d+)\.(\w+)", "layer12.conv").groups() == ("12", "conv")
assert re.match("conv", "a.conv") is None and re.search("CONV", "a.conv", re.I).span() == (2, 6)
assert re.sub(r"^a|(\d)", r"<\1>", "aa1") == "<>a<1>"
assert re.split(r"[,;]\s*", "a, b;c") == ["a", "b", "c"]
assert re.findall(r"(\w)=(\d)", "a=1 b=2") == [("a", "1"), ("b", "2")]
