import abc
import collections
import dataclasses
import enum
import functools
import numbers
import typing
from collections.abc import Iterable, Mapping, Sequence

import addict
import attrs
import six
from easydict import EasyDict
from munch import Munch


@dataclasses.dataclass
class Base:
    depth: int
    sizes: list = dataclasses.field(default_factory=list)
    norm: str = "batch"


@dataclasses.dataclass
class Derived(Base):
    norm: str = "group"
    doubled: int = dataclasses.field(init=False)

    def __post_init__(self):
        self.doubled = 2 * self.depth


assert dataclasses.asdict(Derived(2)) == {"depth": 2, "sizes": [], "norm": "group", "doubled": 4}
assert Base(1).sizes is not Base(1).sizes and Base.norm == "batch"
assert dataclasses.replace(Derived(2), depth=3).doubled == 6
assert [field.name for field in dataclasses.fields(Base)] == ["depth", "sizes", "norm"]


class Norm(str, enum.Enum):
    BATCH = "batch"
    GROUP = "group"


class Phase(enum.Enum):
    TRAIN = enum.auto()
    TEST = enum.auto()

    def is_last(self):
        return self is Phase.TEST


assert Norm("group") is Norm.GROUP and Norm.GROUP == "group" and Norm.GROUP != Norm.BATCH
assert Phase["TEST"].value == 2 and Phase.TEST != 2 and Phase.TEST.is_last()
assert [phase.name for phase in Phase] == ["TRAIN", "TEST"]
assert {Phase.TRAIN: 1}[Phase.TRAIN] == 1

Step = collections.namedtuple("Step", "state reward", defaults=[0])


class Pair(typing.NamedTuple):
    left: int
    right: int = 7


assert Step(1) == (1, 0) and Step(reward=2, state=1)._replace(state=5).state == 5
assert Pair(1).right == 7 and tuple(Pair(1, right=2)) == (1, 2)

groups = collections.defaultdict(list)
groups["a"].append(1)
assert dict(groups) == {"a": [1]}
assert list(collections.OrderedDict([("b", 1), ("a", 2)])) == ["b", "a"]
recent = collections.deque([1, 2], maxlen=2)
recent.append(3)
assert recent.popleft() == 2

assert isinstance([], Sequence) and isinstance({}, Mapping) and isinstance((), Iterable)
assert not isinstance(1, Iterable) and not isinstance([], typing.Mapping) and isinstance(1.5, numbers.Number)
assert isinstance(len, typing.Callable) and not typing.TYPE_CHECKING and typing.cast(int, "a") == "a"

T = typing.TypeVar("T")


class Shape(abc.ABC, typing.Generic[T]):
    @abc.abstractmethod
    def side(self): ...

    @functools.cached_property
    def sides(self):
        return [self.side()]


class Square(Shape[int]):
    def side(self):
        return 2


square = Square()
assert square.sides == [2] and square.sides is square.sides


@attrs.define
class Sizes:
    depth: int
    widths: list = attrs.field(factory=list)


assert attrs.asdict(Sizes(2)) == {"depth": 2, "widths": []}
assert list(six.iteritems({1: 2})) == [(1, 2)] and list(six.moves.range(2)) == [0, 1] and not six.PY2

config = EasyDict({"model": {"layers": [{"width": 2}]}})
config.extra = {"on": True}
assert config.model.layers[0].width == 2 and config["extra"].on and not hasattr(config, "absent")
grown = addict.Dict()
grown.a.b = 1
assert grown.to_dict() == {"a": {"b": 1}}
assert Munch(a=1).a == 1
