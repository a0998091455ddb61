from .config_dict import ConfigDict as ConfigDict
from .config_dict import FrozenConfigDict as FrozenConfigDict
