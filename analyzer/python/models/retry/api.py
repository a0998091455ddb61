"""A call is taken to succeed the first time."""

from typing import Any


def retry_call(f: Any, fargs: Any = None, fkwargs: Any = None, *limits: Any, **options: Any) -> Any:
    return f(*(fargs or ()), **(fkwargs or {}))


def retry(*limits: Any, **options: Any) -> Any:
    return lambda function: function
