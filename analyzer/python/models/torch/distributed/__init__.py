"""Process groups and collectives. But for all_gather, they overwrite tensors without bumping their versions."""

from typing import Any

from ... import _gw
from .._common import Inert, Job, data, nothing


class ProcessGroup(Inert):
    def __init__(self, has_all_ranks: bool) -> None:
        self.has_all_ranks = has_all_ranks

    def rank(self) -> Any:
        return get_rank(self)

    def size(self) -> Any:
        return get_world_size(self)


class group:
    WORLD = ProcessGroup(True)


GroupMember = group
ReduceOp = reduce_op = Backend = _gw.unknown()
TCPStore = FileStore = HashStore = Inert
get_backend = get_global_rank = get_process_group_ranks = get_default_backend_for_device = data
set_debug_level = nothing


def is_available() -> bool:
    return True


is_nccl_available = is_gloo_available = is_torchelastic_launched = is_available
is_mpi_available = data


def is_initialized() -> bool:
    return Job.has_process_group


def init_process_group(*args: Any, **kwargs: Any) -> None:
    Job.has_process_group = True


def destroy_process_group(group: Any = None) -> None:
    if group is None:
        Job.has_process_group = False


def new_group(ranks: Any = None, *args: Any, **kwargs: Any) -> Any:
    return ProcessGroup(ranks is None)


def _get_default_group() -> Any:
    return group.WORLD


def _is_world(group: Any) -> bool:
    return group is None or (_gw.is_known(group) and group.has_all_ranks)


def get_rank(group: Any = None) -> Any:
    return _gw.rank() if _is_world(group) else _gw.unknown()


def get_node_local_rank(fallback_rank: Any = None) -> Any:
    return _gw.rank()


def get_world_size(group: Any = None) -> Any:
    return _gw.world_size() if _is_world(group) else _gw.unknown()


def _collective(what: str, group: Any, async_op: Any, writes: Any = (), averages: Any = (), sends: Any = ()) -> Any:
    _gw.write(writes, bumps=False)
    _gw.agree((writes, sends))
    if _is_world(group):
        _gw.collective(what, averages, sends, writes if what in ("broadcast", "all_gather") else ())
    elif _gw.tensors_in(averages):
        _gw.unseen(f"torch.distributed.{what} on a group of some ranks")(averages)
    return Inert() if async_op else None


def barrier(group: Any = None, async_op: Any = False, *args: Any, **kwargs: Any) -> Any:
    return _collective("barrier", group, async_op)


monitored_barrier = barrier


def all_reduce(tensor: Any, op: Any = None, group: Any = None, async_op: Any = False) -> Any:
    return _collective("all_reduce", group, async_op, tensor, tensor)


all_reduce_coalesced = all_reduce


def reduce(tensor: Any, dst: Any = None, op: Any = None, group: Any = None, async_op: Any = False) -> Any:
    return _collective("reduce", group, async_op, tensor, (), tensor)


def broadcast(tensor: Any, src: Any = None, group: Any = None, async_op: Any = False, group_src: Any = None) -> Any:
    _gw.received()
    _gw.as_tensor(tensor)._was_broadcast = True
    return _collective("broadcast", group, async_op, tensor)


def all_gather(tensor_list: Any, tensor: Any, group: Any = None, async_op: Any = False) -> Any:
    _gw.write(tensor_list)
    _gw.agree(tensor_list)
    return _collective("all_gather", group, async_op, (), (), tensor)


def all_gather_into_tensor(output_tensor: Any, input_tensor: Any, group: Any = None, async_op: Any = False) -> Any:
    return _collective("all_gather", group, async_op, output_tensor, (), input_tensor)


_all_gather_base = all_gather_into_tensor


def gather(tensor: Any, gather_list: Any = None, dst: Any = 0, group: Any = None, async_op: Any = False) -> Any:
    return _collective("gather", group, async_op, gather_list)


def scatter(tensor: Any, scatter_list: Any = None, src: Any = 0, group: Any = None, async_op: Any = False) -> Any:
    return _collective("scatter", group, async_op, tensor)


def reduce_scatter(output: Any, input: Any = None, op: Any = None, group: Any = None, **options: Any) -> Any:
    return _collective("reduce_scatter", group, options.get("async_op"), output, (), input)


reduce_scatter_tensor = _reduce_scatter_base = reduce_scatter


def all_to_all(output: Any = None, *args: Any, group: Any = None, async_op: Any = False, **kwargs: Any) -> Any:
    return _collective("all_to_all", group if len(args) < 2 else _gw.unknown(), async_op, output)


all_to_all_single = all_to_all


def _receive_objects(objects: Any) -> None:
    if _gw.is_known(objects) and objects is not None:
        objects[:] = [_gw.unknown() for _ in objects]


def all_gather_object(object_list: Any, obj: Any, group: Any = None) -> None:
    _collective("all_gather_object", group, False)
    _receive_objects(object_list)


def gather_object(obj: Any, object_gather_list: Any = None, dst: Any = 0, group: Any = None) -> None:
    _collective("gather_object", group, False)
    _receive_objects(object_gather_list)


def broadcast_object_list(object_list: Any, src: Any = 0, group: Any = None, device: Any = None) -> None:
    _gw.received()
    _collective("broadcast_object_list", group, False)
    _receive_objects(object_list)


def scatter_object_list(scatter_object_output_list: Any, *args: Any, group: Any = None, **kwargs: Any) -> None:
    _collective("scatter_object_list", group, False)
    _receive_objects(scatter_object_output_list)


def send(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    return Inert()


def recv(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    _gw.write(tensor, bumps=False)
    return Inert()


isend, irecv = send, recv


# Its submodules have the same names.
distributed_c10d = _gw.import_module("torch.distributed")
