"""PyTorch's own samples of its differentiable ops give the same gradients under protect, to the bit.

Usage: op_samples.py PACKAGE_FOLDER STRIDE SAMPLES. Prints how many samples were compared, and those that differ.
Each runs in place too, where the op can.
"""

import contextlib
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

STRIDE, SAMPLES_OF_AN_OP = map(int, sys.argv[2:])
SAVE_FIRST_AND_WRITE_LATER = ("rrelu", "batch_norm", "instance_norm", "ctc_loss", "dropout")


def gradients(call, sample):
    torch.manual_seed(0)
    inputs = [each for each in tree_leaves([sample.input, sample.args, sample.kwargs]) if torch.is_tensor(each)]
    outputs = [each for each in tree_leaves(call(sample.input, *sample.args, **sample.kwargs)) if torch.is_tensor(each)]
    loss = sum(output.to_dense().abs().square().sum() for output in outputs if output.requires_grad)
    found = torch.autograd.grad(loss, [each for each in inputs if each.requires_grad], allow_unused=True)
    return repr([each if each is None else each.to_dense().tolist() for each in found])


def in_place(op):
    return lambda first, *args, **kwargs: op.inplace_variant(first.clone(), *args, **kwargs)


def run_all(ops):
    results = {}
    for op, is_in_place in itertools.product(ops, (False, True)):
        if is_in_place and not (op.inplace_variant and op.supports_inplace_autograd):
            continue
        torch.manual_seed(0)
        samples = itertools.islice(op.sample_inputs("cpu", torch.float32, requires_grad=True), SAMPLES_OF_AN_OP)
        for index, sample in enumerate(samples):
            with contextlib.suppress(RuntimeError, TypeError):
                key = op.name + "_" * is_in_place, op.variant_test_name, index
                results[key] = gradients(in_place(op) if is_in_place else op, sample)
    return results


warnings.simplefilter("ignore", UserWarning)
ops = [op for op in op_db if op.supports_autograd and torch.float32 in op.supported_backward_dtypes("cpu")]
ops = [op for op in ops if "empty" not in op.name and "lstsq" not in op.name]  # those differ from call to call
ops = [op for n, op in enumerate(ops) if n % STRIDE == 0 or op.name.endswith(SAVE_FIRST_AND_WRITE_LATER)]
plain = run_all(ops)
session = Session({"GRADWATCH_ON_CONFLICT": "protect", "GRADWATCH_RECORD": "full"})
protected = run_all(ops)
session.close()
different = [key for key in plain if protected.get(key) != plain[key]]
print(json.dumps({"compared": len(plain), "different": different}))
