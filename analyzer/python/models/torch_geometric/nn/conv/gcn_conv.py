"""GCNConv and its normalisation."""

from ...utils import add_self_loops
from . import GCNConv as GCNConv

gcn_norm = add_self_loops
