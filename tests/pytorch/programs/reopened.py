"""Trains before, in and after two sessions, and prints which attributes of PyTorch they left changed."""

import sys

from toolbox import fit, mlp

sys.path.append(sys.argv[1])
from gradwatch._session import Session


def attributes():
    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] == "torch"]
    classes = [value for module in modules for value in vars(module).values() if issubclass(type(value), type)]
    return {(id(owner), name): value for owner in modules + classes for name, value in list(vars(owner).items())}


def changed_since(before):
    return sorted({key[1] for key, value in attributes().items() if before.get(key, value) is not value})


fit(mlp(), steps=1)
before, finders = attributes(), list(sys.meta_path)
for steps, record in ((2, "cheap"), (3, "full")):
    session = Session({"GRADWATCH_RECORD": record, "GRADWATCH_RUN_ID": record})
    fit(mlp(), steps=steps)
    assert "step" in changed_since(before)
    session.close()
    fit(mlp(), steps=1)
assert sys.meta_path == finders
print(changed_since(before))
