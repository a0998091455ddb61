"""PyTorch, from 1.13 on. Each part is loaded when it is first used."""

from typing import Any

from .. import _gw
from ._common import Inert, autocast_op, data, filled_with, new_tensor, nothing, op, op_or_unseen, tensor_of
from ._functions import as_tensor as as_tensor
from ._functions import broadcast_tensors, foreach
from ._functions import compile as compile
from ._functions import detach as detach
from ._functions import einsum as einsum
from ._functions import is_autocast_enabled as is_autocast_enabled
from ._functions import is_tensor as is_tensor
from ._functions import normal as normal
from ._functions import sparse_coo_tensor as sparse_coo_tensor
from ._functions import where as where
from ._modes import autocast as autocast
from ._modes import enable_grad as enable_grad
from ._modes import inference_mode as inference_mode
from ._modes import no_grad as no_grad
from ._modes import set_grad_enabled as set_grad_enabled
from ._tensor import Tensor as Tensor
from ._types import AbsentDevice
from ._types import device as device
from ._types import dtype as dtype

__version__ = f"{_gw.torch_version()[0]}.{_gw.torch_version()[1]}.0"

float32 = float = dtype()
float64 = double = dtype()
float16 = half = dtype()
bfloat16 = dtype()
int64 = long = dtype()
int32 = int = dtype()
int16 = short = dtype()
int8 = dtype()
uint8 = dtype()
bool = dtype()
complex64 = cfloat = dtype()
complex128 = cdouble = dtype()
channels_last = channels_last_3d = contiguous_format = preserve_format = strided = Inert()
pi = 3.141592653589793
e = inf = nan = _gw.unknown()

FloatTensor = DoubleTensor = HalfTensor = BFloat16Tensor = LongTensor = IntTensor = ByteTensor = BoolTensor = Tensor
tensor = scalar_tensor = tensor_of
zeros, ones = filled_with(0), filled_with(1)
empty = full = eye = arange = range = linspace = logspace = new_tensor
rand = randn = randint = randperm = tril_indices = triu_indices = empty_strided = frombuffer = new_tensor
zeros_like = ones_like = empty_like = full_like = rand_like = randn_like = randint_like = new_tensor
hann_window = hamming_window = blackman_window = bartlett_window = kaiser_window = combinations = new_tensor
from_numpy = asarray = as_tensor
meshgrid = broadcast_tensors

max, min, median = Tensor.max, Tensor.min, Tensor.median
unique = unique_consecutive = Tensor.unique
nonzero = Tensor.nonzero
stft = istft = Tensor.stft
matmul, mm, bmm = Tensor.matmul, Tensor.mm, Tensor.bmm
mps = xpu = npu = mlu = musa = AbsentDevice()
spmm = mm
cat = op("torch.cat")

is_grad_enabled = _gw.grad_enabled
Generator = finfo = iinfo = Inert
load = Size = numel = manual_seed = seed = initial_seed = get_rng_state = get_default_dtype = get_num_threads = data
is_floating_point = is_complex = broadcast_shapes = result_type = promote_types = get_autocast_gpu_dtype = data
get_autocast_cpu_dtype = is_autocast_cache_enabled = is_autocast_cpu_enabled = data
get_autocast_dtype = are_deterministic_algorithms_enabled = get_default_device = data
save = use_deterministic_algorithms = _assert = _check = clear_autocast_cache = nothing
version = random = testing = serialization = __config__ = ByteStorage = _logging = _inductor = _gw.unknown()


def __getattr__(name: str) -> Any:
    if name in ("addmm", "baddbmm", "addbmm", "mv", "conv1d", "conv2d", "conv3d"):
        return autocast_op("torch", name)
    if name.startswith("set_"):
        return nothing
    if name.startswith("_foreach_"):
        return foreach(name[len("_foreach_") :])
    return op_or_unseen("torch." + name)
