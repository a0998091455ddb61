"""FSDP's GradScaler."""

from ...amp import GradScaler

ShardedGradScaler = GradScaler
