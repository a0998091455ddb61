from typing import Any

from . import _gw


def _hooked(value: Any, hook: Any) -> Any:
    if not _gw.is_known(value):
        return value
    if isinstance(value, dict):
        return hook({key: _hooked(item, hook) for key, item in value.items()})
    return [_hooked(item, hook) for item in value] if isinstance(value, list) else value


def loads(text: Any, *, object_hook: Any = None, object_pairs_hook: Any = None, **options: Any) -> Any:
    value = _gw.parse_json(text)
    if object_pairs_hook is not None:
        return _hooked(value, lambda mapping: object_pairs_hook(list(mapping.items())))
    return value if object_hook is None else _hooked(value, object_hook)


def load(file: Any, **options: Any) -> Any:
    return loads(file.read(), **options)
