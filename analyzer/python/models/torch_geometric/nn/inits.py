"""Initializers."""

from ...torch._common import nothing

glorot = zeros = ones = uniform = normal = kaiming_uniform = constant = glorot_orthogonal = reset = nothing
