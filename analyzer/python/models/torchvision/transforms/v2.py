"""The second version of the transforms, which autograd cannot tell from the first."""

from . import InterpolationMode as InterpolationMode
from . import __getattr__ as __getattr__
from . import functional as functional
