"""Python's built-in names. A last underscore is dropped: `len_` is `len`.

The methods of texts, lists, dicts and sets that are not needed in every program are in _methods.py.
"""

from typing import Any

from . import _gw, _helpers

_MISSING: Any = ...

# Objects and classes


class object_:
    __new__ = _gw.allocate
    __setattr__ = __delattr__ = _gw.store_attribute
    __getattribute__ = _gw.plain_attribute

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        pass

    def __init_subclass__(*arguments: Any, **keywords: Any) -> None:
        pass


class type_:
    def __new__(cls, name: Any, bases: Any = None, namespace: Any = None, **keywords: Any) -> Any:
        if bases is None:
            return _gw.type_of(name)
        made = namespace.pop("__class_in_making__", None) or _gw.make_class(name, bases, cls)
        for key, member in list(namespace.items()):
            _gw.store_attribute(made, key, member)
        _helpers.tell_about_class(made, keywords)
        return made

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return _gw.instantiate(self, arguments, keywords)

    def __or__(self, other: Any) -> Any:
        return self, other

    def mro(self: Any) -> Any:
        return list(self.__mro__)

    def __subclasses__(self) -> Any:
        return _gw.unknown_list(_gw.unseen("a subclass"))


class NoneType:
    pass


class _Module:
    pass


class _Function:
    __doc__ = _gw.unknown()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else _gw.bind(self, instance)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self(*arguments, **keywords)


class _Method:
    def __new__(cls, function: Any, instance: Any) -> Any:
        return _gw.bind(function, instance)


class property_:
    def __init__(self, fget: Any = None, fset: Any = None, fdel: Any = None, doc: Any = None) -> None:
        self.fget = fget
        self.fset = fset

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else self.fget(instance)

    def __set__(self, instance: Any, value: Any) -> None:
        if self.fset is not None:
            self.fset(instance, value)

    def getter(self, fget: Any) -> Any:
        return property(fget, self.fset)

    def setter(self, fset: Any) -> Any:
        return property(self.fget, fset)

    def deleter(self, fdel: Any) -> Any:
        return self


class staticmethod_:
    def __init__(self, function: Any) -> None:
        self.__func__ = function

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self.__func__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__func__(*arguments, **keywords)


class classmethod_:
    def __init__(self, function: Any) -> None:
        self.__func__ = function

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return _gw.bind(self.__func__, owner)


def issubclass_(cls: Any, classes: Any) -> Any:
    if not _gw.is_known(cls):
        return _gw.unknown_from("issubclass", cls, classes)
    return any([base in cls.__mro__ for base in (classes if isinstance(classes, tuple) else [classes])])


def vars_(owner: Any = _MISSING) -> Any:
    return _gw.locals() if owner is _MISSING else owner.__dict__


def dir_(owner: Any = _MISSING) -> Any:
    if owner is _MISSING or not _gw.is_known(owner):
        return list(vars(owner))
    if (listed := _gw.global_names(owner)) is not None:
        return listed
    names = dict(getattr(owner, "__dict__", {}))
    for cls in (owner if isinstance(owner, type) else type(owner)).__mro__[:-1]:
        names.update(cls.__dict__)
    return list(names)


def eval_(text: Any, variables: Any = None, local_variables: Any = None) -> Any:
    return _gw.run_text(text.strip(), variables if local_variables is None else local_variables)


def exec_(text: Any, variables: Any = None, local_variables: Any = None) -> None:
    _gw.run_text(text, variables if local_variables is None else local_variables)


def compile_(text: Any, *arguments: Any, **keywords: Any) -> Any:
    return text


def __import__(name: Any, globals: Any = None, locals: Any = None, fromlist: Any = (), level: Any = 0) -> Any:
    module = _gw.import_module(name)
    return module if fromlist else _gw.import_module(name.split(".")[0])


def id_(value: Any) -> Any:
    """As a key, the object itself is as good as its address."""
    return (value,)


def _data(*arguments: Any, **keywords: Any) -> Any:
    return _gw.unknown()


def exit_(status: Any = None) -> None:
    _gw.exit()


def print_(*values: Any, sep: Any = " ", end: Any = "\n", **keywords: Any) -> None:
    if _gw.is_printing():
        for index, value in enumerate(values):
            _gw.print(sep if index else "")
            _gw.print(str(value))
        _gw.print(end)


def repr_(value: Any) -> Any:
    if _gw.is_known(value) and isinstance(value, str):
        return "'" + value + "'"
    return value.__repr__() if _gw.is_known(value) and hasattr(type(value), "__repr__") else str(value)


def format_(value: Any, specification: Any = "") -> Any:
    return _gw.format(value, specification)


def open_(file: Any, mode: Any = "r", *arguments: Any, **keywords: Any) -> Any:
    from ._methods import File

    return File(file, mode)


# Numbers


def _converted(value: Any, method: str, convert: Any) -> Any:
    if _gw.is_known(value) and hasattr(value, method):
        return getattr(value, method)()
    return convert(value)


class int_:
    def __new__(cls, value: Any = 0, base: Any = 10) -> Any:
        if cls is not int:
            return _gw.allocate(cls)
        return _converted(value, "__int__", _gw.to_int) if base == 10 else _gw.unknown()


class float_:
    def __new__(cls, value: Any = 0) -> Any:
        return _converted(value, "__float__", _gw.to_float)

    def is_integer(self: Any) -> Any:
        return self == int(self)


class bool_(int):
    def __new__(cls, value: Any = False) -> Any:
        return not not value  # noqa: SIM208


def abs_(value: Any) -> Any:
    if _gw.tensors_in(value):
        return value.abs()
    return (-value if value < 0 else value) if _gw.is_known(value) else _gw.unknown_from("abs", value)


def round_(value: Any, digits: Any = None) -> Any:
    if digits is not None or not _gw.is_known(value) or not isinstance(value, (int, float)):
        return _gw.unknown_from("round", value, digits)
    below = int(value // 1)
    return below + 1 if value - below > 0.5 or (value - below == 0.5 and below % 2) else below


def divmod_(a: Any, b: Any) -> Any:
    return a // b, a % b


def pow_(base: Any, exponent: Any) -> Any:
    return base**exponent


def sum_(values: Any, start: Any = 0) -> Any:
    if not _gw.is_known(values) and not _gw.tensors_in(values):
        return _gw.unknown_from("sum", values)
    values = list(values)
    for value in values:
        start = start + value
    is_count = _gw.is_known(start) and isinstance(start, (int, float))
    return _gw.unknown_from("sum", values) if is_count and _gw.is_open(values) else start


def _extreme(name: str, arguments: Any, key: Any, default: Any) -> Any:
    """Among unknown numbers it is another one, so that no paths are spent on which."""
    values = list(arguments[0] if len(arguments) == 1 else arguments)
    best, best_size = default, None
    for value in values:
        size = value if key is None else key(value)
        if best_size is None:
            best, best_size = value, size
        elif not (_gw.is_known(size) and _gw.is_known(best_size)) or _gw.tensors_in([size, best_size]):
            if key is None and not _gw.tensors_in([size, best_size]):
                best = best_size = _gw.unknown_from(name, best, value)
            elif key is None:
                best = best_size = _gw.compute(name, (best, value))
        elif size < best_size if name == "min" else size > best_size:
            best, best_size = value, size
    return _gw.unknown_from(name, values) if _gw.is_open(values) and key is None and not _gw.tensors_in(best) else best


def min_(*arguments: Any, key: Any = None, default: Any = None) -> Any:
    return _extreme("min", arguments, key, default)


def max_(*arguments: Any, key: Any = None, default: Any = None) -> Any:
    return _extreme("max", arguments, key, default)


# Containers


class _Container:
    __len__ = _gw.plain_length
    __getitem__ = _gw.plain_item
    __iter__ = _gw.plain_elements
    __contains__ = _gw.holds


class _Rarely:
    """A method that is looked up in _methods.py when it is first needed."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        from . import _methods

        return getattr(_methods, self.name).__get__(instance)


class tuple_(_Container):
    def __new__(cls, values: Any = ()) -> Any:
        made = _gw.allocate(cls)
        _gw.extend(made, values)
        return made

    __str__ = __repr__ = _Rarely("describe")
    index = _Rarely("index")
    count = _Rarely("count")


class list_(_Container):
    __setitem__ = __delitem__ = _gw.set_plain_item
    __init__ = extend = _gw.extend
    append = _gw.append

    def __iadd__(self, values: Any) -> Any:
        _gw.extend(self, values)
        return self

    __str__ = __repr__ = _Rarely("describe")
    index = _Rarely("index")
    count = _Rarely("count")
    copy = _Rarely("copy")
    insert = _Rarely("insert")
    pop = _Rarely("pop_element")
    remove = _Rarely("remove_element")
    clear = _Rarely("clear_list")
    reverse = _Rarely("reverse")
    sort = _Rarely("sort")


class dict_(_Container):
    __setitem__ = __delitem__ = _gw.set_plain_item
    get = _gw.get
    keys = _gw.keys
    values = _gw.values
    items = _gw.pairs

    def __init__(self, source: Any = None, /, **keywords: Any) -> None:
        _gw.update(self, source)
        _gw.update(self, keywords)

    def update(self, source: Any = None, /, **keywords: Any) -> None:
        _gw.update(self, source)
        _gw.update(self, keywords)

    def pop(self, key: Any, default: Any = _MISSING) -> Any:
        value = _gw.plain_item(self, key) if default is _MISSING else _gw.get(self, key, default)
        _gw.set_plain_item(self, key)
        return value

    def setdefault(self, key: Any, default: Any = None) -> Any:
        value = _gw.get(self, key, default)
        _gw.set_plain_item(self, key, value)
        return value

    @classmethod
    def fromkeys(cls, keys: Any, value: Any = None) -> Any:
        return cls([(key, value) for key in keys])

    __str__ = __repr__ = _Rarely("describe")
    __eq__ = _Rarely("equal_dicts")
    __or__ = _Rarely("merged")
    copy = _Rarely("copy")
    clear = _Rarely("clear_mapping")
    popitem = _Rarely("pop_pair")


class set_(_Container):
    discard = remove = _gw.set_plain_item

    def __init__(self, values: Any = ()) -> None:
        self.update(values)

    def add(self, value: Any) -> None:
        _gw.set_plain_item(self, value, None)

    def update(self, *sources: Any) -> None:
        for source in sources:
            for value in source:
                _gw.set_plain_item(self, value, None)

    __eq__ = _Rarely("equal_sets")
    __or__ = __ror__ = union = _Rarely("union")
    __and__ = __rand__ = intersection = _Rarely("intersection")
    __sub__ = difference = _Rarely("difference")
    __le__ = issubset = _Rarely("is_subset")
    __ge__ = issuperset = _Rarely("is_superset")
    isdisjoint = _Rarely("is_disjoint")
    copy = _Rarely("copy")
    clear = _Rarely("clear_mapping")
    pop = _Rarely("pop_member")


class range_:
    def __new__(cls, start: Any, stop: Any = None, step: Any = 1) -> Any:
        return _gw.make_range(0, start, 1) if _gw.is_known(stop) and stop is None else _gw.make_range(start, stop, step)


class slice_:
    def __new__(cls, *bounds: Any) -> Any:
        return _gw.make_slice(None, bounds[0], None) if len(bounds) == 1 else _gw.make_slice(*bounds, None)


# Texts


class str_(_Container):
    lower = casefold = _gw.lower
    upper = _gw.upper

    def __new__(cls, value: Any = "", *arguments: Any, **keywords: Any) -> Any:
        return _gw.to_str(value) if cls is str else _gw.allocate(cls)

    def startswith(self, part: Any) -> Any:
        if _gw.is_known(part) and isinstance(part, tuple):
            return any([_gw.has_affix(self, one, False) for one in part])
        return _gw.has_affix(self, part, False)

    def endswith(self, part: Any) -> Any:
        if _gw.is_known(part) and isinstance(part, tuple):
            return any([_gw.has_affix(self, one, True) for one in part])
        return _gw.has_affix(self, part, True)

    def split(self, sep: Any = None, maxsplit: Any = -1) -> Any:
        return _gw.split(self, sep, maxsplit)

    def replace(self, old: Any, new: Any, count: Any = -1) -> Any:
        return _gw.replace(self, old, new, count)

    def strip(self, letters: Any = None) -> Any:
        return _gw.strip(self, letters, True, True)

    def join(self: Any, parts: Any) -> Any:
        parts = list(parts)
        if _gw.is_open(parts):
            return _gw.unknown()
        text, separator = "", ""
        for part in parts:
            text = text + separator + part
            separator = self
        return text

    def __getattr__(self, name: str) -> Any:
        from ._methods import Text

        return getattr(Text, name).__get__(self) if name in Text.__dict__ else _gw.fail("AttributeError")

    __mod__ = _Rarely("percent")
    __mul__ = __rmul__ = _Rarely("repeat_text")
    format = _Rarely("format_text")


class bytes_:
    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        return _gw.unknown()


class complex_(bytes):
    pass


# Iteration


class _Iterator:
    """`next` runs its source to the end at once. A loop drives the source itself."""

    _elements: Any = None
    _position = 0

    def __init__(self, source: Any) -> None:
        self._source = source

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if self._elements is None:
            self._elements = list(self._source)
        if not _gw.is_open(self._elements) and self._position >= len(self._elements):
            return _gw.fail("StopIteration")
        self._position += 1
        return self._elements[self._position - 1]

    def _remaining(self) -> Any:
        return self._source if self._elements is None else self._elements[self._position :]


class _Generator:
    _iterator: Any = None

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if self._iterator is None:
            self._iterator = _Iterator(self)
        return self._iterator.__next__()

    def send(self, value: Any) -> Any:
        return self.__next__()


class _GeneratorContext:
    def __call__(self: Any, function: Any) -> Any:
        return _helpers.run_within(self, function)


def iter_(source: Any, sentinel: Any = _MISSING) -> Any:
    if sentinel is not _MISSING:
        return _gw.unknown()
    if _gw.is_known(source) and not isinstance(source, _Container) and hasattr(source, "__iter__"):
        source = source.__iter__()
    return source if not _gw.is_known(source) or hasattr(source, "__next__") else _Iterator(source)


def next_(iterator: Any, default: Any = _MISSING) -> Any:
    if not _gw.is_known(iterator):
        return iterator.__next__()
    if default is _MISSING:
        return iterator.__next__()
    try:
        return iterator.__next__()
    except StopIteration:
        return default


def enumerate_(iterable: Any, start: Any = 0) -> Any:
    for element in iterable:
        yield start, element
        start += 1


def zip_(*iterables: Any, strict: Any = False) -> Any:
    return _Iterator(_gw.zip(iterables))


def map_(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1:
        return (function(element) for element in iterables[0])
    return (function(*row) for row in zip(*iterables))


def filter_(function: Any, iterable: Any) -> Any:
    return (element for element in iterable if (element if function is None else function(element)))


def reversed_(sequence: Any) -> Any:
    if _gw.is_known(sequence) and isinstance(sequence, range) and _gw.is_known(sequence.step) and sequence.step == 1:
        return _Iterator(range(sequence.stop - 1, sequence.start - 1, -1))
    return _Iterator(_gw.reverse(sequence))


def sorted_(iterable: Any, key: Any = None, reverse: Any = False) -> Any:
    from ._methods import in_order

    return in_order(list(iterable), key, reverse)


def any_(values: Any) -> Any:
    for value in values:  # noqa: SIM110
        if value:
            return True
    return False


def all_(values: Any) -> Any:
    for value in values:  # noqa: SIM110
        if not value:
            return False
    return True


# Exceptions


class BaseException_:
    args = _gw.unknown()


class Exception_(BaseException):
    pass


class KeyboardInterrupt_(BaseException):
    pass


class SystemExit_(BaseException):
    pass


class GeneratorExit_(BaseException):
    pass


class ArithmeticError_(Exception):
    pass


class AssertionError_(Exception):
    pass


class AttributeError_(Exception):
    pass


class EOFError_(Exception):
    pass


class ImportError_(Exception):
    pass


class LookupError_(Exception):
    pass


class MemoryError_(Exception):
    pass


class NameError_(Exception):
    pass


class OSError_(Exception):
    pass


class RuntimeError_(Exception):
    pass


class StopIteration_(Exception):
    pass


class SyntaxError_(Exception):
    pass


class TypeError_(Exception):
    pass


class ValueError_(Exception):
    pass


class Warning_(Exception):
    pass


class ModuleNotFoundError_(ImportError):
    pass


class IndexError_(LookupError):
    pass


class KeyError_(LookupError):
    pass


class NotImplementedError_(RuntimeError):
    pass


class FileNotFoundError_(OSError):
    pass


super_ = _gw.make_super
isinstance_ = _gw.is_instance
callable_ = _gw.is_callable
getattr_ = _gw.get_attribute
hasattr_ = _gw.has_attribute
setattr_ = delattr_ = _gw.set_attribute
globals_ = _gw.globals
locals_ = _gw.locals
len_ = _gw.length
ord_ = _gw.code_of
chr_ = _gw.letter_of
quit_ = exit
frozenset_ = set
Ellipsis_ = ...
NotImplemented_ = None
hash_ = hex_ = bin_ = oct_ = input_ = ascii_ = bytearray_ = memoryview_ = breakpoint_ = help_ = _data
