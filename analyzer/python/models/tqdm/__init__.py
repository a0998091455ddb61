from typing import Any

from .. import _gw


class tqdm:
    def __init__(self, iterable: Any = None, *arguments: Any, **options: Any) -> None:
        self.iterable = iterable

    def __iter__(self) -> Any:
        return iter(self.iterable)

    def __len__(self) -> int:
        return len(self.iterable)

    def __bool__(self) -> bool:
        return True

    def __enter__(self) -> "tqdm":
        return self

    def __exit__(self, *error: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return _gw.unknown()

    @staticmethod
    def write(*arguments: Any, **options: Any) -> None:
        pass

    pandas = write


tqdm_notebook = tqdm


def trange(*bounds: Any, **options: Any) -> tqdm:
    return tqdm(range(*bounds))
