"""What models say to torch.fx. Tracing itself is unseen code."""

from ._common import same_function

wrap = same_function


class Proxy:
    pass
