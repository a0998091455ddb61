"""Registers the device "standin" of stand_in.cpp, from the library that GW_TEST_STAND_IN names."""

import contextlib
import ctypes
import os
import types

import torch

DEVICE = "standin"
_library = ctypes.CDLL(os.environ["GW_TEST_STAND_IN"])


def counter(name):
    """One of syncs, kernels, capturing, invalidated, bytes and peak."""
    return ctypes.c_long.in_dll(_library, "fake_" + name)


class Idle:
    """A stream or an event, for FSDP."""

    def __init__(self, *_args, **_kwargs):
        pass

    def __getattr__(self, _name):
        return lambda *_args, **_kwargs: self


module = types.ModuleType(DEVICE)
module.is_available = module.is_initialized = lambda: True
module.device_count = lambda: 1
module.current_device = lambda: 0
module._is_in_bad_fork = lambda: False
module.is_current_stream_capturing = lambda: bool(counter("capturing").value)
module.manual_seed_all = module._lazy_init = module.set_rng_state = lambda *_: None
module.synchronize = module.set_device = lambda *_: None
module.get_rng_state = lambda *_: torch.empty(0, device="cpu")
module.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
module.device = module.stream = lambda *_: contextlib.nullcontext()
module.Stream = module.Event = module.current_stream = module.default_stream = Idle
torch.utils.rename_privateuse1_backend(DEVICE)
torch._register_device_module(DEVICE, module)
