from typing import Any

from .. import _gw, _options, yaml
from ..easydict import EasyDict


class CfgNode(EasyDict):
    def __init__(self, init_dict: Any = None, key_list: Any = None, new_allowed: bool = False) -> None:
        super().__init__(init_dict)

    @classmethod
    def load_cfg(cls, source: Any) -> Any:
        return cls(yaml.load(source))

    def merge_from_file(self, cfg_filename: Any) -> None:
        self._merge(_decoded(_gw.parse_yaml(_gw.read_text(cfg_filename))))

    def merge_from_other_cfg(self, cfg_other: Any) -> None:
        self._merge(cfg_other)

    def merge_from_list(self, cfg_list: Any) -> None:
        if cfg_list is not None and _gw.is_known(cfg_list):
            for path, value in zip(cfg_list[::2], cfg_list[1::2]):
                self._put(path, _options.literal(value) if isinstance(value, str) else value)

    def clone(self) -> Any:
        return _gw.copy(self, True)

    def dump(self, *arguments: Any, **options: Any) -> Any:
        return _gw.unknown()

    freeze = defrost = is_frozen = set_new_allowed = register_deprecated_key = register_renamed_key = dump


def _decoded(value: Any) -> Any:
    """Tuples and None are written as in Python."""
    if not _gw.is_known(value):
        return value
    if isinstance(value, dict):
        return {key: _decoded(item) for key, item in value.items()}
    if isinstance(value, str) and value.startswith("("):
        return tuple(_options.literal(value))
    return None if value == "None" else value


load_cfg = CfgNode.load_cfg
