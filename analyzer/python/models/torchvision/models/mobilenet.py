"""Part of torchvision.models, under the name of its home."""

from . import *  # noqa: F403
from . import __getattr__ as __getattr__
