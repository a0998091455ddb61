"""torchvision."""

from ..torch._common import nothing

__version__ = "0.28.0"
set_image_backend = set_video_backend = disable_beta_transforms_warning = nothing


def _is_tracing() -> bool:
    return False
