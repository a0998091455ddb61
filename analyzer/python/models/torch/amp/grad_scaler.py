"""GradScaler, under the name of its home."""

from . import GradScaler as GradScaler
