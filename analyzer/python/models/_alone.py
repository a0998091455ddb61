"""Running code that no script reaches, with arguments that are not known."""

from typing import Any

from . import _gw

_NAMES_OF_CODE = "model|net|optim|criterion|loss|generator|discriminator|module|encoder|diffusion"


def _required(function: Any, skipped: int = 0) -> Any:
    return [(name, kind) for name, kind, has_default, _ in _gw.signature(function)[skipped:] if not has_default]


def _call(function: Any, parameters: Any, make: Any) -> Any:
    positional = [make(name) for name, kind in parameters if kind == "positional"]
    return function(*positional, **{name: make(name) for name, kind in parameters if kind == "keyword"})


def _construct(cls: Any, make: Any) -> Any:
    return _call(cls, _required(cls.__init__, 1), make)


def _data(name: str) -> Any:
    return _gw.unknown()


def _anything(name: str) -> Any:
    if name in ("rank", "local_rank", "global_rank"):
        return _gw.rank()
    if name == "world_size":
        return _gw.world_size()
    is_code = _gw.matches(_NAMES_OF_CODE, name.lower()) is not None and not name.endswith(
        ("_name", "_path", "_dir", "_weight")
    )
    return _gw.unseen_object("the argument " + name) if is_code else _gw.unknown()


def check_layer(cls: Any, method: str) -> None:
    if _gw.is_known(cls) and isinstance(cls, type) and issubclass(cls, _gw.Module):
        layer = _construct(cls, _data)
        forward = getattr(layer, method)
        outputs = _call(layer, _required(forward), _data)
        _gw.backward(_gw.tensors_in(outputs), None, True)


def check_trainer(owner: Any, name: str) -> None:
    from .torch.distributed import init_process_group

    init_process_group()
    if _gw.is_known(owner) and isinstance(owner, type):
        owner = _construct(owner, _anything)
        if hasattr(type(owner), "_train_alone"):
            owner._train_alone()
            return
    function = getattr(owner, name)
    _call(function, _required(function), _anything)


def run_command(module: Any, name: str) -> None:
    getattr(module, name)()
