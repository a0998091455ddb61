"""The decorator that reports a rank's failure to torchrun."""

from ...._common import same_function

record = same_function
