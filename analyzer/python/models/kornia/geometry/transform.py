"""Image operations of kornia."""

from .. import __getattr__ as __getattr__
