"""Tries a freshly built write log in a process of its own, which may crash. Usage: python -I trial.py LIBRARY"""

import importlib.util
import os
import sys
from types import SimpleNamespace


def main() -> None:
    sys.path[:] = os.environ["GRADWATCH_TRIAL_PATH"].split(os.pathsep)
    import torch

    spec = importlib.util.spec_from_file_location("gradwatch_write_log", sys.argv[1])
    assert spec is not None and spec.loader is not None
    log = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(log)
    callbacks = SimpleNamespace(new_path=lambda *_: 1, new_hit=lambda: None, skipped=sys.exit)
    log.start(callbacks, (1, 2, 3, 4), True, torch.Tensor.__base__, torch._C._FunctionBase)
    log.set_audited(True)

    x = torch.zeros(3, requires_grad=True)
    checkpoint = log.Checkpoint(False)
    checkpoint.begin(True)
    y = x.exp()
    checkpoint.end()
    y += 1
    loss = y.sum()
    assert log.begin_backward([loss])
    loss.backward()
    (needed,) = log.end_backward()
    assert x.grad.tolist() == [1, 1, 1] and needed.describe()["changed"]
    log.stop()


if __name__ == "__main__":
    main()
