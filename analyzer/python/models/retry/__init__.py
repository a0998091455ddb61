from .api import retry as retry
from .api import retry_call as retry_call
