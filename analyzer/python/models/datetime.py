from . import _gw
from .time import time as _clock

datetime = _gw.unknown()
datetime.now = datetime.utcnow = lambda *zone, **options: _clock()
