"""Attaches the recorder to a PyTorch of an unknown version that lacks one of the private methods."""

import runpy
import sys
from pathlib import Path

import torch

torch.__version__ = "9.1.0"
del torch.nn.parallel.DistributedDataParallel._sync_module_buffers
sys.path.append(sys.argv.pop(1))
from gradwatch import _startup as startup  # noqa: E402

startup.watch_for_torch()
runpy.run_path(str(Path(__file__).with_name("loop.py")))
