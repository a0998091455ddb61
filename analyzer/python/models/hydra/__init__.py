from typing import Any

from .. import _gw, _options, contextlib, functools, os, sys
from ..easydict import _is_dict
from . import core as core
from . import utils as utils
from ._compose import Composer

_folder = [""]


def _vary(config: Any, prefix: str) -> None:
    for key, value in list(dict.items(config)):
        if _is_dict(value) and not prefix:
            _vary(value, f"{key}.")
        elif _gw.is_known(value) and (value is None or isinstance(value, int)):
            config[key] = _options.vary_in_config(f"{prefix}{key}", value)


def main(config_path: Any = None, config_name: Any = None, version_base: Any = None) -> Any:
    def decorate(function: Any) -> Any:
        def run(config: Any = None) -> Any:
            if config is None:
                named, overrides = _options.named_words(sys.argv[1:])
                folder = named.get("config_path", named.get("cp", config_path))
                name = named.get("config_name", named.get("cn", config_name))
                is_old = _gw.is_known(folder) and folder is not None and folder.endswith(".yaml")  # before 1.0
                if is_old:
                    folder, name = os.path.split(folder)
                config = Composer(_beside_script(folder), overrides, has_packages=not is_old).compose(name)
                _vary(config, "")
            return function(config)

        return functools.update_wrapper(run, function)

    return decorate


def _beside_script(config_path: Any) -> Any:
    return os.path.normpath(os.path.join(os.path.dirname(_gw.script_path()), config_path or ""))


def initialize(config_path: Any = None, **options: Any) -> Any:
    _folder[0] = _beside_script(config_path)
    return contextlib.nullcontext()


def initialize_config_dir(config_dir: Any, **options: Any) -> Any:
    return initialize(config_dir)


def compose(config_name: Any = None, overrides: Any = None, **options: Any) -> Any:
    return Composer(_folder[0], overrides or []).compose(config_name)
