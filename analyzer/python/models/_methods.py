"""The methods of built-in types that builtins.py looks up when they are first needed, and open files."""

from typing import Any

from . import _gw

# Lists, dicts and sets


def describe(self: Any) -> Any:
    if not _gw.is_printing():
        return _gw.unknown()
    if isinstance(self, dict):
        return "{" + ", ".join([repr(key) + ": " + repr(value) for key, value in self.items()]) + "}"
    inside = ", ".join([repr(element) for element in self])
    return "[" + inside + "]" if isinstance(self, list) else "(" + inside + ("," if len(self) == 1 else "") + ")"


def copy(self: Any) -> Any:
    return _gw.copy(self, False)


def index(self: Any, wanted: Any, *bounds: Any) -> Any:
    for position, element in enumerate(self):
        if element == wanted:
            return position
    return _gw.fail("ValueError")


def count(self: Any, wanted: Any) -> Any:
    return len([element for element in self if element == wanted])


def insert(self: Any, position: Any, element: Any) -> None:
    _gw.set_plain_item(self, slice(position, position), [element])


def pop_element(self: Any, position: Any = -1) -> Any:
    element = _gw.plain_item(self, position)
    _gw.set_plain_item(self, position)
    return element


def remove_element(self: Any, element: Any) -> None:
    _gw.set_plain_item(self, index(self, element))


def clear_list(self: Any) -> None:
    _gw.set_plain_item(self, slice(None), [])


def reverse(self: Any) -> None:
    _gw.set_plain_item(self, slice(None), _gw.reverse(self))


def in_order(elements: Any, key: Any, reverse: Any) -> Any:
    """Where the order is not known, or would take long to find, the elements stay as they are."""
    sizes = elements if key is None else [key(element) for element in elements]
    is_plain = [_gw.is_known(size) and isinstance(size, (int, float, str, tuple)) for size in sizes]
    if _gw.is_open(elements) or not all(is_plain) or not _gw.is_fixed(sizes) or len(sizes) > 64:
        return elements
    order: list[int] = []
    for new in range(len(sizes)):
        position = len(order)
        while position and (
            sizes[order[position - 1]] < sizes[new] if reverse else sizes[new] < sizes[order[position - 1]]
        ):
            position -= 1
        order.insert(position, new)
    return [elements[position] for position in order]


def sort(self: Any, key: Any = None, reverse: Any = False) -> None:
    _gw.set_plain_item(self, slice(None), in_order(list(self), key, reverse))


def equal_dicts(self: Any, other: Any) -> Any:
    if not isinstance(other, dict) or len(self) != len(other):
        return False
    return all([key in other and other[key] == value for key, value in self.items()])


def merged(self: Any, other: Any) -> Any:
    return {**self, **other}


def clear_mapping(self: Any) -> None:
    for key in _gw.keys(self):
        _gw.set_plain_item(self, key)


def pop_pair(self: Any, last: Any = True) -> Any:
    pair = _gw.pairs(self)[-1 if last else 0]
    _gw.set_plain_item(self, pair[0])
    return pair


def pop_member(self: Any) -> Any:
    return pop_pair(self, False)[0]


def union(self: Any, *others: Any) -> Any:
    return {member for source in (self, *others) for member in source}


def intersection(self: Any, *others: Any) -> Any:
    return {member for member in self if all([member in other for other in others])}


def difference(self: Any, *others: Any) -> Any:
    return {member for member in self if not any([member in other for other in others])}


def is_subset(self: Any, other: Any) -> Any:
    return all([member in other for member in self])


def is_superset(self: Any, other: Any) -> Any:
    return is_subset(other, self)


def is_disjoint(self: Any, other: Any) -> Any:
    return not intersection(self, other)


def equal_sets(self: Any, other: Any) -> Any:
    return isinstance(other, (set, list)) and is_subset(self, other) and is_subset(other, self)


# Texts


def repeat_text(self: Any, times: Any) -> Any:
    return "".join([self] * times) if _gw.is_known(times) and times < 9 else _gw.unknown()


def _field(name: Any, arguments: Any, keywords: Any) -> Any:
    first = name.replace("[", ".").split(".")[0]
    if first != name:
        return _gw.unknown()
    return arguments[int(name)] if name.isdigit() else keywords[name]


def format_text(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
    pieces = self.replace("{{", "\1").replace("}}", "\2").split("{")
    text = pieces[0]
    for position, piece in enumerate(pieces[1:]):
        field, *rest = piece.split("}", 1)
        name, *specification = field.split(":", 1)
        value = _field(name, arguments, keywords) if name else arguments[position]
        text = text + format(value, *specification) + "".join(rest)
        if not _gw.is_known(text):
            return text
    return text.replace("\1", "{").replace("\2", "}")


def percent(self: Any, arguments: Any) -> Any:
    if not _gw.is_known(arguments) or not isinstance(arguments, tuple):
        arguments = (arguments,)
    pieces = self.replace("%%", "\1").split("%")
    text = pieces[0]
    for position, piece in enumerate(pieces[1:]):
        rest = piece.lstrip("0123456789")
        if rest[:1] not in ("s", "d", "i") or not _gw.is_known(text):
            return _gw.unknown()
        value = arguments[position] if rest[0] == "s" else int(arguments[position])
        text = text + format(value, piece[: len(piece) - len(rest)]) + rest[1:]
    return text.replace("\1", "%")


def _fits(pattern: str) -> Any:
    def test(self: Any) -> Any:
        return _gw.matches(pattern, self) is not None

    return test


def _unknown(self: Any, *arguments: Any, **keywords: Any) -> Any:
    return _gw.unknown()


class Text:
    isdigit = isnumeric = isdecimal = _fits(r"\A[0-9]+\z")
    isalpha = _fits(r"\A\p{L}+\z")
    isalnum = _fits(r"\A[\p{L}0-9]+\z")
    isspace = _fits(r"\A\s+\z")
    isidentifier = _fits(r"\A[\p{L}_]\w*\z")
    islower = _fits(r"\A[^A-Z]*[a-z][^A-Z]*\z")
    isupper = _fits(r"\A[^a-z]*[A-Z][^a-z]*\z")
    encode = center = ljust = rjust = expandtabs = translate = swapcase = format_map = _unknown

    def lstrip(self, letters: Any = None) -> Any:
        return _gw.strip(self, letters, True, False)

    def rstrip(self, letters: Any = None) -> Any:
        return _gw.strip(self, letters, False, True)

    def find(self: Any, part: Any, start: Any = 0, end: Any = None) -> Any:
        found = _gw.find(self[start:end], part, False)
        return found + start if start and found >= 0 else found

    def rfind(self, part: Any) -> Any:
        return _gw.find(self, part, True)

    def index(self: Any, part: Any, start: Any = 0) -> Any:
        return self.find(part, start) if part in self[start:] else _gw.fail("ValueError")

    def rindex(self: Any, part: Any) -> Any:
        return self.rfind(part) if part in self else _gw.fail("ValueError")

    def count(self: Any, part: Any) -> Any:
        return len(self.split(part)) - 1

    def rsplit(self: Any, sep: Any = None, maxsplit: Any = -1) -> Any:
        pieces = self.split(sep)
        if maxsplit < 0 or not _gw.is_known(pieces) or len(pieces) <= maxsplit:
            return pieces
        kept = len(pieces) - maxsplit
        return [(sep or " ").join(pieces[:kept]), *pieces[kept:]]

    def partition(self: Any, sep: Any) -> Any:
        pieces = self.split(sep, 1)
        return (pieces[0], sep, pieces[1]) if len(pieces) == 2 else (self, "", "")

    def rpartition(self: Any, sep: Any) -> Any:
        pieces = self.rsplit(sep, 1)
        return (pieces[0], sep, pieces[1]) if len(pieces) == 2 else ("", "", self)

    def splitlines(self: Any, keepends: Any = False) -> Any:
        lines = self.removesuffix("\n").split("\n") if self else []
        return [line + "\n" for line in lines] if keepends else lines

    def removeprefix(self: Any, part: Any) -> Any:
        return self[len(part) :] if self.startswith(part) else self

    def removesuffix(self: Any, part: Any) -> Any:
        return self[: -len(part)] if part and self.endswith(part) else self

    def capitalize(self: Any) -> Any:
        return self[:1].upper() + self[1:].lower()

    def title(self: Any) -> Any:
        return " ".join(["_".join([part.capitalize() for part in word.split("_")]) for word in self.split(" ")])

    def zfill(self: Any, width: Any) -> Any:
        return "0" * (width - len(self)) + self


class File:
    """Only the project's settings and sources are read. Other files are data, and what is written goes nowhere."""

    write = writelines = close = flush = seek = tell = fileno = readline = _unknown

    def __init__(self, name: Any, mode: Any) -> None:
        self.name = name
        self.mode = mode

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> None:
        pass

    def read(self, size: Any = None) -> Any:
        is_setting = str(self.name).endswith((".json", ".yaml", ".yml", ".py", ".cfg", ".conf", ".example", ".toml"))
        return _gw.read_text(self.name) if _gw.is_known(is_setting) and is_setting else _gw.unknown()

    def readlines(self) -> Any:
        return self.read().splitlines(True)

    def __iter__(self) -> Any:
        return iter(self.readlines())
