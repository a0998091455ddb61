from typing import Any

from . import _gw


def contextmanager(function: Any) -> Any:
    def start(*arguments: Any, **keywords: Any) -> Any:
        return _gw.generator_context(function(*arguments, **keywords))

    return start


class AbstractContextManager:
    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> Any:
        return None


class ContextDecorator(AbstractContextManager):
    def __call__(self, function: Any) -> Any:
        def inside(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return inside


class nullcontext(ContextDecorator):
    def __init__(self, enter_result: Any = None) -> None:
        self.enter_result = enter_result

    def __enter__(self) -> Any:
        return self.enter_result


closing = redirect_stdout = redirect_stderr = nullcontext


def suppress(*kinds: Any) -> Any:
    """The evaluator does not pass exceptions to `__exit__`."""
    return nullcontext()


class ExitStack(AbstractContextManager):
    def __init__(self) -> None:
        self._exits: list[Any] = []

    def enter_context(self, context: Any) -> Any:
        if not hasattr(context, "__enter__"):
            _gw.note("a generator's context in an ExitStack is not followed; a `with` statement would be")
            return _gw.unseen("contextlib.ExitStack.enter_context")(context)
        self.callback(context.__exit__, None, None, None)
        return context.__enter__()

    def callback(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        self._exits.append((function, arguments, keywords))
        return function

    def close(self) -> None:
        for function, arguments, keywords in self._exits[::-1]:
            function(*arguments, **keywords)
        self._exits = []

    def __exit__(self, *error: Any) -> None:
        self.close()
