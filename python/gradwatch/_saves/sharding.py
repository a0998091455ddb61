"""Follows saved tensors whose memory the job frees after the forward, and fills again for the backward.

Filling it is no write: the job means the backward to read that. Copying it would also undo the saving of memory. But
FSDP fills it from a shard, and if a step has changed the shard meanwhile, backward gets other weights than the forward.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

import torch

from .._internals import storage_id
from .._observing import Observation
from .._session import Session
from .native_log import NativeLog

_FSDP1 = ("torch.distributed.fsdp._flat_param", "torch.distributed.fsdp.flat_param")
_FSDP2 = ("torch.distributed.fsdp._fully_shard._fsdp_param", "torch.distributed._composable.fsdp._fsdp_param")


def attach(session: Session, log: NativeLog) -> None:
    release = log.module.release

    def observe_resize(storage: Any, size: int) -> Observation:
        if isinstance(size, int) and size < storage.nbytes():
            release(storage._cdata, None)
        yield

    def observe_fsdp1(handle: Any) -> Observation:
        release(storage_id(handle._get_padded_unsharded_flat_param()), handle.flat_param._local_shard)
        yield

    def observe_fsdp2(parameter: Any) -> Observation:
        for gathered in (*parameter.all_gather_outputs, *getattr(parameter, "_unsharded_inner_tensors", ())):
            release(storage_id(gathered), parameter._sharded_param_data)
        yield

    def follow(module: str, kind: Any, method: Any, observer: Any) -> None:
        owner = getattr(sys.modules[module], kind, None)
        if getattr(owner, "__module__", module) == module:  # an old name may still lead to the new module
            session.observe("FSDP's shards", (owner, method, observer))

    session.observe("freed storages", (torch.UntypedStorage, "resize_", observe_resize))
    for modules, *point in (
        (_FSDP1, "FlatParamHandle", "_free_unsharded_flat_param", observe_fsdp1),
        (_FSDP2, "FSDPParam", "free_unsharded_param", observe_fsdp2),
    ):
        for module in modules:
            session.when_imported(module, functools.partial(follow, module, *point))
