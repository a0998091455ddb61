from typing import Any

from .. import _gw, _options, _signatures
from ..absl.flags import FLAGS, FlagHolder

_flat = True


def DEFINE_config_dict(name: str, config: Any, *texts: Any, **options: Any) -> FlagHolder:
    for key, word in _signatures.command_line()[0].items():
        if key.startswith(name + "."):
            config._put(key[len(name) + 1 :], _options.literal(word))
    setattr(FLAGS, name, config)
    return FlagHolder(name)


def DEFINE_config_file(name: str, default: Any = None, *texts: Any, **options: Any) -> FlagHolder:
    given = _signatures.command_line()[0].get(name, default)
    if given is None or not _gw.is_known(given):
        return DEFINE_config_dict(name, _gw.unknown())
    path, _, variant = given.partition(":")
    module = _gw.import_module(path.removeprefix("./").removesuffix(".py").replace("/", "."))
    return DEFINE_config_dict(name, module.get_config(variant) if variant else module.get_config())
