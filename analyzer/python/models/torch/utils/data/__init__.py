"""Loaders give unknown data. The user's Dataset is never run: it has no part in a graph."""

from typing import Any

from .... import _gw
from ..._common import Inert, data

random_split = default_collate = get_worker_info = data


class Dataset:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __class_getitem__(cls, item: Any) -> Any:
        return cls


class IterableDataset(Dataset):
    pass


class Sampler(Dataset):
    pass


class _Source(Inert):
    _length: Any = None

    def __len__(self) -> Any:
        if self._length is None:
            self._length = _gw.unknown()
        return self._length

    __iter__ = __getitem__ = data


class DataLoader(_Source):
    def __init__(self, dataset: Any = None, batch_size: Any = 1, *args: Any, **options: Any) -> None:
        self.dataset = dataset
        self.batch_size = batch_size


class DistributedSampler(_Source):
    pass


TensorDataset = ConcatDataset = ChainDataset = StackDataset = Subset = _Source
RandomSampler = SequentialSampler = SubsetRandomSampler = WeightedRandomSampler = BatchSampler = _Source
