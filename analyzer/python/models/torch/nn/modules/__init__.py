"""The layers. A name is searched for from the last line up, so the usual families come last."""

# ruff: noqa: F403, I001
from .transformer import *
from .rnn import *
from .instancenorm import *
from ._reshaping import *
from .loss import *
from .pooling import *
from .sparse import *
from .normalization import *
from .dropout import *
from .batchnorm import *
from .activation import *
from .conv import *
from .container import *
from .linear import *
from .module import Module as Module
