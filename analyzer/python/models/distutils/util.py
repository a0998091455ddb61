from typing import Any


def strtobool(text: Any) -> Any:
    return int(text.lower() in ("y", "yes", "t", "true", "on", "1"))
