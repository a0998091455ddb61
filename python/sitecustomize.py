"""`gradwatch run` puts this folder on PYTHONPATH, so every Python that the job starts runs this file first."""

from gradwatch import _startup

_startup.watch_for_torch()
_startup.run_shadowed_sitecustomize()
