"""The names that matter outside annotations."""

from .collections import OrderedDict as OrderedDict
from .collections import _Record
from .collections.abc import Callable as Callable
from .collections.abc import Collection as Collection
from .collections.abc import Iterable as Iterable
from .collections.abc import Iterator as Iterator
from .collections.abc import Mapping as Mapping
from .collections.abc import MutableMapping as MutableMapping
from .collections.abc import Sequence as Sequence
from .collections.abc import Sized as Sized

TYPE_CHECKING = False
Any = object
Dict = DefaultDict = dict
List = list
Tuple: object = tuple
Set = set
Text = str
NamedTuple = _Record


class Generic:
    pass


class Protocol:
    pass


class TypedDict(dict[str, object]):
    pass


def cast(kind: object, value: object) -> object:
    return value
