"""Part of torchvision.datasets."""

from . import __getattr__ as __getattr__
