"""PyTorch's own samples of its differentiable ops give the same gradients under protect, to the bit.

Usage: op_samples.py PACKAGE_FOLDER STRIDE. Prints how many samples were compared, and the ops that differ.
"""

import itertools
import json
import sys
import types
import unittest
import warnings

import torch

sys.path.append(sys.argv[1])
sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))  # only their tests need it
from gradwatch._session import Session  # noqa: E402
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402

SAMPLES_OF_AN_OP = 2
SAVE_FIRST_AND_WRITE_LATER = ("rrelu", "batch_norm", "instance_norm", "ctc_loss", "dropout")


def gradients(op, index):
    torch.manual_seed(0)
    samples = op.sample_inputs("cpu", torch.float32, requires_grad=True)
    sample = next(itertools.islice(samples, index, None))
    inputs = [each for each in tree_leaves([sample.input, sample.args, sample.kwargs]) if torch.is_tensor(each)]
    outputs = [each for each in tree_leaves(op(sample.input, *sample.args, **sample.kwargs)) if torch.is_tensor(each)]
    loss = sum(output.to_dense().abs().square().sum() for output in outputs if output.requires_grad)
    found = torch.autograd.grad(loss, [each for each in inputs if each.requires_grad], allow_unused=True)
    return repr([each if each is None else each.to_dense().tolist() for each in found])


def run_all(ops):
    results = {}
    for op, index in itertools.product(ops, range(SAMPLES_OF_AN_OP)):
        try:
            results[op.name, op.variant_test_name, index] = gradients(op, index)
        except (StopIteration, RuntimeError, TypeError):
            continue
    return results


warnings.simplefilter("ignore", UserWarning)
ops = [op for op in op_db if op.supports_autograd and torch.float32 in op.supported_backward_dtypes("cpu")]
ops = [op for op in ops if "empty" not in op.name]
ops = [op for n, op in enumerate(ops) if n % int(sys.argv[2]) == 0 or op.name.endswith(SAVE_FIRST_AND_WRITE_LATER)]
plain = run_all(ops)
session = Session({"GRADWATCH_ON_CONFLICT": "protect", "GRADWATCH_RECORD": "full"})
protected = run_all(ops)
session.close()
print(json.dumps({"compared": len(plain), "different": [key for key in plain if protected.get(key) != plain[key]]}))
