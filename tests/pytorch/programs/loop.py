"""Five plain steps. The argument names something that happens before them."""

import sys

import torch
from toolbox import fit, mlp


def break_the_recorder():
    sys.modules["gradwatch._saves.writers"].Scope = None


def load_state():
    model.load_state_dict(mlp().state_dict())


def only_infer():
    load_state()
    with torch.no_grad():
        model(torch.randn(8, 4))
    sys.exit(0)


torch.manual_seed(0)
model = mlp()
for name in sys.argv[1:]:
    globals()[name]()
print([loss.item() for loss in fit(model, steps=5)[:5]])
print({name: tensor._version for name, tensor in model.state_dict().items()})
