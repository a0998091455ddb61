from .pytorch_lightning import __getattr__ as __getattr__

_flat = True
