"""Loaders give unknown data. The user's Dataset is never run: it has no part in a graph."""

from typing import Any

from .... import _gw
from ..._common import Inert, Job, data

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
    _items: Any = None
    __getitem__ = data

    def __iter__(self) -> Any:
        # Always the same unknown, so that a loop knows its last iteration by the length.
        if self._items is None:
            self._items = [_gw.unknown()]
        return self._items[0]

    def __len__(self) -> Any:
        return len(_Source.__iter__(self))


class DataLoader(_Source):
    def __init__(
        self, dataset: Any = None, batch_size: Any = 1, *args: Any, sampler: Any = None, **options: Any
    ) -> None:
        self.dataset = dataset
        self.batch_size = batch_size
        is_sharded = _gw.is_known(sampler) and isinstance(sampler, DistributedSampler) and sampler._has_shards
        _gw.shard(_Source.__iter__(self), is_sharded, Job.has_process_group)


class DistributedSampler(_Source):
    _has_shards = False

    def __init__(self, dataset: Any = None, num_replicas: Any = None, *args: Any, **options: Any) -> None:
        self._has_shards = not _gw.is_known(num_replicas) or num_replicas != 1


TensorDataset = ConcatDataset = ChainDataset = StackDataset = Subset = _Source
RandomSampler = SequentialSampler = SubsetRandomSampler = WeightedRandomSampler = BatchSampler = _Source


# Its submodules have the same names.
dataset = dataloader = sampler = distributed = _gw.import_module("torch.utils.data")
