"""Packing and padding of sequences."""

from typing import Any

from .... import _gw


class PackedSequence:
    def __init__(self, data: Any, batch_sizes: Any = None, *args: Any, **kwargs: Any) -> None:
        self.data = data
        self.batch_sizes = self.sorted_indices = self.unsorted_indices = _gw.tensor()

    def __getitem__(self, index: Any) -> Any:
        return (self.data, self.batch_sizes, self.sorted_indices, self.unsorted_indices)[index]

    def to(self, *args: Any, **kwargs: Any) -> Any:
        return self

    cuda = to


def pad_sequence(sequences: Any, *args: Any, **kwargs: Any) -> Any:
    return _gw.compute("pad_sequence", sequences)


def pack_padded_sequence(input: Any, *args: Any, **kwargs: Any) -> Any:
    return PackedSequence(_gw.compute("pack_padded_sequence", input))


pack_sequence = pack_padded_sequence


def pad_packed_sequence(sequence: Any, *args: Any, **kwargs: Any) -> Any:
    return _gw.compute("pad_packed_sequence", sequence.data), _gw.tensor()
