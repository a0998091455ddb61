from typing import Any

from . import _gw, _options


def literal_eval(text: Any) -> Any:
    if not _gw.is_known(text) or "{" in text or "[" in text[1:] or "(" in text[1:]:
        return _gw.unknown()
    value = _options.literal(text)
    if value == text:
        raise ValueError(text)
    return tuple(value) if text.startswith("(") else value
