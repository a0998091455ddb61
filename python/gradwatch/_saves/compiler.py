"""Explains the in-place error that torch.compile meets while it traces the backward of a region.

That backward runs on tensors without values, and the job dies before any real one. So the region's graph is run once
more, eagerly and on copies of its inputs, each op as if from the line that it came from. The log then sees the save,
the write and the harm as it does anywhere. The backward that is named is the next one in the job's code, if the
functions on the stack have one, and otherwise the call of the compiled region.
"""

from __future__ import annotations

import functools
import re
import sys
import threading
from typing import Any, Callable

import torch

from .. import _sites as sites
from .._internals import tensors_in
from .._loop import Backward
from .._session import Session
from .._sites import Site
from . import bytecode
from .backward import Backwards
from .stale import parse_mismatch

_MODULE = "torch._dynamo.output_graph"
_BACKWARDS = ("backward", "manual_backward")
_FRAME = re.compile(r'File "(.+)", line (\d+)')


def _from_line(file: str, line: int, call: Callable[[], Any]) -> Any:
    return eval(compile("\n" * (line - 1) + "call()", file, "eval"), {"call": call})


def _copy(value: Any) -> Any:
    if isinstance(value, torch.SymInt):
        return value.node.hint
    if not isinstance(value, torch.Tensor):
        return value
    copy = value.detach().clone().requires_grad_(value.requires_grad)
    return copy if value.is_leaf else copy.clone()


def _run_eagerly(graph: Any, inputs: list[Any]) -> list[Any]:
    class AtItsLines(torch.fx.Interpreter):  # type: ignore[misc]
        def run_node(self, node: Any) -> Any:
            call = functools.partial(super().run_node, node)
            for file, line in reversed(_FRAME.findall(node.stack_trace or "")):
                call = functools.partial(_from_line, file, int(line), call)
            return call()

    return [output for output in tensors_in(AtItsLines(graph).run(*map(_copy, inputs))) if output.requires_grad]


def _has_effects(graph: Any) -> bool:
    """A collective would wait for ranks that never join, and a module that is called holds the job's own state."""
    names = [f"{node.op} {getattr(node.target, '__module__', '')} {node.target}" for node in graph.graph.nodes]
    return any(word in name for name in names for word in ("c10d", "distributed", "call_module"))


def attach(session: Session, backwards: Backwards) -> None:
    def replay(graph: Any, inputs: list[Any], site: Site, error: BaseException) -> None:
        try:
            with torch.random.fork_rng(devices=[]):
                outputs = _run_eagerly(graph, inputs)
            session.trace.open(outputs[0])
            observation = backwards.observe(Backward(outputs, (), False, True, True, site), blame=error)
            session.guard.call(torch.autograd.backward, (outputs, list(map(torch.ones_like, outputs))), {}, observation)
        except Exception:  # the in-place error, as expected, or a graph that cannot run outside the compiler
            return

    def patch() -> None:
        owner = sys.modules[_MODULE].OutputGraph
        original = owner.call_user_compiler

        @functools.wraps(original)
        def call_user_compiler(output: Any, graph: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                return original(output, graph, *args, **kwargs)
            except Exception as error:
                is_fatal = session.guard.is_on and not torch._dynamo.config.suppress_errors
                if is_fatal and parse_mismatch(error) and not _has_effects(graph):
                    backward = bytecode.next_use(bytecode.stack(), bytecode.CALLS, _BACKWARDS) or sites.here()
                    # A thread of its own is free of the compiler's modes.
                    arguments = graph, output.example_inputs(), backward, error
                    thread = threading.Thread(target=replay, args=arguments)
                    thread.start()
                    thread.join()
                raise

        session.patch(owner, "call_user_compiler", call_user_compiler)

    session.when_imported(_MODULE, patch)
