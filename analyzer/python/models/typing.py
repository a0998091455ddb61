"""The names that matter outside annotations. Every model imports this one, so it imports the others late."""

from . import _gw

TYPE_CHECKING = False
Any = object
Dict = DefaultDict = dict
List = list
Tuple: object = tuple
Set = set
Text = str


class Generic:
    pass


class Protocol:
    pass


class TypedDict(dict[str, object]):
    pass


def cast(kind: object, value: object) -> object:
    return value


def __getattr__(name: str) -> object:
    if name == "NamedTuple":
        return _gw.import_module("collections")._Record
    if name == "OrderedDict":
        return _gw.import_module("collections").OrderedDict
    if name in ("Callable", "Iterable", "Iterator", "Mapping", "MutableMapping", "Sequence", "Sized", "Collection"):
        return getattr(_gw.import_module("collections.abc"), name)
    return _gw.unknown()
