from .rootutils import find_root as find_root
from .rootutils import setup_root as setup_root
