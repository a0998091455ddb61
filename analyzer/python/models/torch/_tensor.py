"""Tensor and Parameter. A method that is not here is looked up in the op table."""

from typing import Any

from .. import _gw
from ._common import Inert, autocast_op, computed, data, new_tensor, nothing, op
from ._types import dtype, own_device


def copy_of(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """A change of dtype may be none, but only a copy cannot accuse correct code."""
    return _gw.cast(tensor)


def whole_numbers(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    return _gw.tensor_of(tensor)


def moved(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """What takes part in training is on the device already, and data is on its way there."""
    return tensor if _gw.is_member(tensor) or _gw.requires_grad(tensor) else copy_of(tensor)


def extreme(name: str, elementwise: str) -> Any:
    """max and its kin: of all elements, along a dimension, or of two tensors."""

    def call(input: Any, dim: Any = None, keepdim: Any = None, *, other: Any = None, **options: Any) -> Any:
        if other is not None:
            return op(elementwise)(input, other, **options)
        dim = options.pop("axis", dim)
        if dim is None:
            return op(name)(input)
        # An unknown in second place is far more often a tensor than a dimension.
        if keepdim is None and (not _gw.is_known(dim) or isinstance(dim, Tensor)):
            return op(elementwise)(input, dim, **options)
        return op(f"{name}:dim")(input, dim)

    return call


def unique(input: Any, *args: Any, return_inverse: Any = False, return_counts: Any = False, **kwargs: Any) -> Any:
    if return_inverse and return_counts:
        return _gw.tensor(), _gw.tensor(), _gw.tensor()
    return (_gw.tensor(), _gw.tensor()) if return_inverse or return_counts else _gw.tensor()


def nonzero(input: Any, as_tuple: Any = False) -> Any:
    return _gw.unknown_list(_gw.tensor()) if as_tuple else _gw.tensor()


def stft(input: Any, *args: Any, **kwargs: Any) -> Any:
    return computed("stft", input)


class Tensor:
    _has_shape = _was_broadcast = False
    is_cuda = True
    is_cpu = is_sparse = is_meta = is_nested = is_quantized = is_mps = False
    device = own_device

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return _gw.tensor_of(args[0]) if args and _gw.is_known(args[0]) and type(args[0]) is list else _gw.tensor()

    # Autograd

    @property
    def requires_grad(self) -> Any:
        return _gw.requires_grad(self)

    @requires_grad.setter
    def requires_grad(self, on: Any) -> None:
        _gw.set_requires_grad(self, on)

    def requires_grad_(self, requires_grad: Any = True) -> Any:
        _gw.set_requires_grad(self, requires_grad)
        return self

    @property
    def grad(self) -> Any:
        return _gw.gradient(self)

    @grad.setter
    def grad(self, gradient: Any) -> None:
        _gw.set_gradient(self, gradient)

    _grad = grad

    @property
    def is_leaf(self) -> Any:
        return _gw.is_leaf(self)

    @property
    def grad_fn(self) -> Any:
        return None if _gw.is_leaf(self) else Inert()

    def detach(self) -> Any:
        return _gw.view(self, True)

    def detach_(self) -> Any:
        _gw.detach_in_place(self)
        return self

    def backward(
        self, gradient: Any = None, retain_graph: Any = None, create_graph: Any = False, inputs: Any = None
    ) -> None:
        _gw.backward(self, inputs, create_graph if retain_graph is None else retain_graph, create_graph)

    def register_hook(self, hook: Any) -> Any:
        return Inert()

    def register_post_accumulate_grad_hook(self, hook: Any) -> Any:
        """Such a hook usually averages the gradient, or steps."""
        _gw.unseen("a hook on a gradient")(self)
        return Inert()

    retain_grad = record_stream = nothing

    # Shapes and values

    @property
    def shape(self) -> Any:
        if not self._has_shape:
            self._shape = _gw.unknown()
            self._has_shape = True
        return self._shape

    def size(self, dim: Any = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> Any:
        return len(self.shape)

    def __len__(self) -> Any:
        return self.shape[0]

    def __iter__(self) -> Any:
        return iter(op("Tensor.unbind")(self))

    def item(self) -> Any:
        return _gw.received() if self._was_broadcast else _gw.content(self)

    ndimension = dim
    ndim = property(dim)
    dtype = layout = names = itemsize = nbytes = _version = property(data)
    tolist = numpy = numel = nelement = stride = element_size = data_ptr = get_device = data
    is_contiguous = is_floating_point = is_complex = is_pinned = storage = untyped_storage = storage_offset = data
    __bool__ = __index__ = __contains__ = data
    __int__ = __float__ = item

    # Views, copies and new tensors

    @property
    def T(self) -> Any:
        return op("Tensor.t")(self)

    mT = H = mH = T

    @property
    def real(self) -> Any:
        return op("torch.real")(self)

    imag = real

    def to(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("dtype") is not None or kwargs.get("copy"):
            return copy_of(self)
        for target in args:
            if _gw.is_known(target) and (isinstance(target, (dtype, Tensor)) or target == "cpu"):
                return copy_of(self)
        return moved(self)

    def type(self, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
        return _gw.unknown() if dtype is None else copy_of(self)

    def share_memory_(self) -> Any:
        return self

    def resize_(self, *args: Any, **kwargs: Any) -> Any:
        return self

    resize_as_ = resize_
    resize = resize_as = values = _values = as_subclass = rename = copy_of
    cuda = npu = xpu = moved
    cpu = float = double = half = bfloat16 = type_as = pin_memory = to_dense = to_sparse = coalesce = copy_of
    new = new_zeros = new_ones = new_empty = new_full = new_tensor = new_tensor
    indices = _indices = new_tensor
    long = int = short = bool = byte = char = whole_numbers

    # Ops that depend on options

    max = extreme("torch.max", "torch.maximum")
    min = extreme("torch.min", "torch.minimum")
    median = extreme("torch.median", "torch.median:dim")
    __matmul__ = matmul = autocast_op("Tensor", "matmul")
    mm = autocast_op("Tensor", "mm")
    bmm = autocast_op("Tensor", "bmm")
    unique = unique_consecutive = unique
    nonzero = nonzero
    stft = istft = stft

    # Last, since it hides the function `data`.
    @property
    def data(self) -> Any:
        return _gw.view(self, True, False)

    @data.setter
    def data(self, data: Any) -> None:
        _gw.rebind(self, data)


class Parameter(Tensor):
    def __new__(cls, data: Any = None, requires_grad: Any = True) -> Any:
        return _gw.parameter(_gw.as_tensor(data), requires_grad)


_gw.declare_tensor_classes(Tensor, Parameter)
