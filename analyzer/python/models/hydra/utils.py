from typing import Any

from .. import _gw, functools, os
from ..easydict import _is_dict
from ..omegaconf import DictConfig, _as_mapping

get_original_cwd = os.getcwd
to_absolute_path = os.path.abspath


def get_class(path: Any) -> Any:
    if not _gw.is_known(path):
        return _gw.unseen("the `_target_` of a config")
    if not isinstance(path, str):
        return path
    module, *names = path.split(".")
    while len(names) > 1 and not names[0][0].isupper():
        module += "." + names.pop(0)
    found = _gw.import_module(module)
    for name in names:
        found = getattr(found, name)
    return found


get_method = get_object = get_class


def instantiate(config: Any, /, *arguments: Any, **overrides: Any) -> Any:
    if not _gw.is_known(config):
        return _gw.unseen("the `_target_` of a config")(*arguments, **overrides)
    config = _as_mapping(config)
    if isinstance(config, list):
        return [_part(item) for item in config]
    if not isinstance(config, dict):
        return config
    values = {key: config[key] for key in config}
    if "class" in values and "params" in values and "_target_" not in values:  # before 1.0
        given = values["params"]
        return get_class(values["class"])(*arguments, **{**{key: given[key] for key in given}, **overrides})
    for key, value in overrides.items():
        values[key] = {**values[key], **value} if _is_dict(value) and _is_dict(values.get(key)) else value
    target = values.pop("_target_", _gw.unknown() if getattr(config, "_incomplete", False) else None)
    values.pop("_convert_", None)
    waits = values.pop("_partial_", False)
    arguments = arguments or tuple(_part(values.pop("_args_", [])))
    if values.pop("_recursive_", True):
        values = {key: _part(value) for key, value in values.items()}
    if _gw.is_known(target) and target is None:
        return DictConfig(values)
    return (functools.partial if waits else _call)(get_class(target), *arguments, **values)


call = instantiate


def _part(value: Any) -> Any:
    return instantiate(value) if _gw.is_known(value) and isinstance(value, (dict, list)) else value


def _call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)


def __getattr__(name: str) -> Any:
    return _gw.unknown()
