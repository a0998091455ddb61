"""The parts of the evaluator that are shorter in Python. It calls them by name."""

from typing import Any

from . import _gw


def tell_about_class(cls: Any, keywords: Any) -> None:
    for name, member in list(cls.__dict__.items()):
        if _gw.is_known(member) and not isinstance(member, type) and hasattr(member, "__set_name__"):
            member.__set_name__(cls, name)
    for base in cls.__mro__[1:]:
        hook = base.__dict__.get("__init_subclass__")
        if hook is not None:
            getattr(hook, "__func__", hook)(cls, **keywords)
            break


def announce_class(cls: Any, metaclass: Any = None, **keywords: Any) -> Any:
    """After the body of a `class` statement has run."""
    meta = type(cls)
    namespace = {**cls.__dict__, "__class_in_making__": cls}
    made = meta.__new__(meta, cls.__name__, cls.__bases__, namespace, **keywords)
    meta.__init__(made, cls.__name__, cls.__bases__, namespace, **keywords)
    return made


def run_within(decorator: Any, function: Any) -> Any:
    """A decorator from unseen code may turn gradients off, as a `with` from there may."""

    def within(*arguments: Any, **keywords: Any) -> Any:
        with decorator:
            return function(*arguments, **keywords)

    return within


def call_method_of_unseen(owner: Any, name: str) -> Any:
    if name == "step":
        return _gw.unknown()
    members = _gw.members_under(owner, "child" if name == "modules" else "buffer" if "buffers" in name else "parameter")
    return iter([(_gw.unknown(), member) for member in members] if name.startswith("named") else members)


def update_from_pairs(target: Any, source: Any) -> None:
    pairs = [(key, source[key]) for key in source.keys()] if hasattr(source, "keys") else list(source)  # noqa: SIM118
    for key, value in pairs:
        _gw.set_plain_item(target, key, value)
    if _gw.is_open(pairs) or _gw.is_open(source):
        _gw.update(target, _gw.unknown())


def order_of_sequences(first: Any, second: Any) -> Any:
    for a, b in zip(first, second):
        if a != b:
            return -1 if a < b else 1
    return len(first) - len(second)
