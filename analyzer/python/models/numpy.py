from typing import Any

from . import _gw, math
from .math import inf as inf
from .math import pi as pi


class ndarray:
    pass


def _exactly(function: Any) -> Any:
    return lambda x, *rest, **options: function(x) if math._is_number(x) else _gw.unknown()


log2: Any = _exactly(math.log2)
sqrt: Any = _exactly(math.sqrt)
floor: Any = _exactly(math.floor)
ceil: Any = _exactly(math.ceil)
