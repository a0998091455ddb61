"""A model of one DDP wrapper's reducer.

The reducer takes on the parameters that need gradients when the model is wrapped, by a hook on the node that
accumulates each. A forward with grad and with sync on arms it. It then waits until backwards have reached all of those
parameters, averages their gradients, and disarms:

    forward under no_sync     backward  ->  the gradients are local
    forward                   armed
                              backward  ->  reaches all: averaged, with what the first one left
                                            reaches some: unfinished, and the next forward fails

Which parameters a backward reached is told from their gradients, since accumulating replaces one or bumps its version.
"""

from __future__ import annotations

import itertools
import operator
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Optional

import torch

from .._internals import Node, Tensor
from .._sites import Site
from .memory import is_ordinary
from .order import Group

GradientState = Optional[tuple[int, int]]

_GRADIENT = operator.attrgetter("grad")
_MOST_NAMES = 8
_serials = itertools.count()


def states_of(parameters: Iterable[Tensor]) -> list[GradientState]:
    return [None if grad is None else (id(grad), grad._version) for grad in map(_GRADIENT, parameters)]


def accumulator_of(parameter: Tensor) -> Node | None:
    """Moving a parameter to another device or type gives it a new one."""
    if not parameter.requires_grad or not is_ordinary(parameter):
        return None
    with torch.enable_grad():
        view = parameter.view_as(parameter).grad_fn
    return view and view.next_functions[0][0]


def nodes_below(roots: Iterable[Any]) -> set[Node]:
    """The roots are tensors or gradient edges."""
    stack = [root.grad_fn if isinstance(root, torch.Tensor) else getattr(root, "node", None) for root in roots]
    seen: set[Node] = set()
    while stack:
        node = stack.pop()
        if node is not None and node not in seen:
            seen.add(node)
            stack.extend(edge[0] for edge in node.next_functions)
    return seen


def leaves_below(roots: Iterable[Any]) -> set[int]:
    """Their ids. What a reentrant checkpoint uses is not in the graph."""
    return {id(node.variable) for node in nodes_below(roots) if type(node).__name__ == "AccumulateGrad"}


def spell_names(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMES:
        return f"{', '.join(names[:_MOST_NAMES])} and {len(names) - _MOST_NAMES} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def named_parameters(module: Any) -> list[tuple[str, Tensor]]:
    return [(name.replace("_orig_mod.", ""), tensor) for name, tensor in torch.nn.Module.named_parameters(module)]


class Origin(NamedTuple):
    """How some gradients came about."""

    fact: str = "bypassed_wrapper"  # of rules/records/facts.def; "" for a plain forward of the wrapper
    forward: Site = None
    backward: Site = None
    exchanges: int = 0  # the job's own collectives before that backward


NO_FORWARD = Origin()


class Replica:
    def __init__(self, wrapper: Any) -> None:
        self.serial = next(_serials)
        self.wrapper, self._module = weakref.ref(wrapper), weakref.ref(wrapper.module)
        self.group: Group | None = None
        self.label: str | None = None  # the model's, once that is settled
        self.was_called = False
        self.world_size = wrapper.process_group.size()
        named = named_parameters(wrapper.module)
        ignored = {name.replace("_orig_mod.", "") for name in wrapper.parameters_to_ignore}
        self.parameters = [tensor for name, tensor in named if tensor.requires_grad and name not in ignored]
        self.taken = set(map(id, self.parameters))
        self.ignored = {id(tensor) for name, tensor in named if name in ignored}
        self.names = {id(tensor): name for name, tensor in named}  # of all that the model had when it was wrapped
        self._owners = [tensor for _, tensor in named]  # so that those ids stay theirs
        # These two kinds of DDP never arm their reducer.
        self.reduces_by_hooks = any(map(vars(wrapper).get, ("_use_python_reducer", "_delay_all_reduce_params")))
        self._accumulators = [] if self.reduces_by_hooks else list(map(accumulator_of, self.parameters))

        self.is_armed = False
        self.is_arming_assumed = False  # it is older than the session, so only a collective shows that it was armed
        self.awaited: set[int] | None = None  # while a reduction is unfinished, the ids that it waits for
        self.local: dict[int, GradientState] = {}  # by the ids of the parameters whose gradients are this rank's own
        self.moved: set[int] = set()
        self.reductions = 0
        self._was_unfinished = False
        self.has_rebuilt_buckets = False
        self.next_origin = NO_FORWARD
        self.origin = NO_FORWARD  # of the latest backward that reached the parameters
        self.step_site: Site = None  # of a step since then
        # Of a later `torch.autograd.grad` of the parameters, with their `.grad` at that time.
        self.differentiated: tuple[Origin, list[GradientState]] | None = None
        self.step_number = 0
        self.used_by_forward: set[int] | None = None  # the leaves below the first forward's outputs
        self.averages_parameters = False  # the job lets the replicas part on purpose, as in local SGD
        self.is_suspected = False
        self.bypass_site: Site = None  # of a direct call of the inner module
        self.born_at = 0  # with the group, it tells this wrapper from others on every rank alike
        self.rounds = 0  # steps, or in a job without optimizers, backwards
        self.checked_at = -1  # the number of the group's next collective, at the latest step

    @property
    def module(self) -> Any:
        """Not kept, since a trainer's module refers back to its wrapper."""
        module = self._module()
        return torch.nn.Module() if module is None else module

    @property
    def has_module(self) -> bool:
        return self._module() is not None

    @property
    def waits_for_all(self) -> bool:
        wrapper = self.wrapper()
        return wrapper is not None and not (
            wrapper.find_unused_parameters or wrapper.static_graph or self.reduces_by_hooks
        )

    def follow_backward(self, before: list[GradientState], site: Site, exchanges: int, has_sent: bool) -> bool:
        """Returns whether the gradients were averaged. `has_sent` is false if no collective was made."""
        if (
            self.is_arming_assumed
            and not self.reduces_by_hooks
            and not has_sent
            and states_of(self.parameters) != before
        ):
            self.is_armed = False
        may_be_done = self.is_armed and has_sent and not self.moved
        is_done = may_be_done and not self._was_unfinished and states_of(self.parameters[:1]) != before[:1]
        is_done = is_done and self._is_finalized() is True  # which spares a healthy step the look at every gradient
        after = [] if is_done else states_of(self.parameters)
        if after == before:
            return False
        self.origin, self.step_site = Origin(self.next_origin.fact, self.next_origin.forward, site, exchanges), None
        self.differentiated = None
        if is_done or (may_be_done and not any(map(operator.eq, before, after))):
            return self._finish()
        changes = zip(self.parameters, before, after)
        reached = {id(parameter): new for parameter, old, new in changes if old != new}
        if self.is_armed:
            if not has_sent and not self.reduces_by_hooks:
                self.look_for_moves()
            awaited = (self.taken if self.awaited is None else self.awaited) - (reached.keys() - self.moved)
            is_heard = not reached.keys() <= self.moved
            if is_heard and not (awaited and self.waits_for_all):
                self._finish()
                self.local.update((key, reached[key]) for key in self.moved.intersection(reached))
                return True
            self.awaited = awaited if is_heard else self.awaited
        self.local.update(reached)
        return False

    def follow_assignments(self) -> None:
        """At a step: gradients that appeared after `torch.autograd.grad` are taken to be its results. A change in place
        to those of a backward is only clipping or the like."""
        if self.differentiated is None:
            return
        (origin, before), self.differentiated = self.differentiated, None
        follows_backward = self.step_site is None and self.origin is not NO_FORWARD
        assigned = {
            id(parameter): None
            for parameter, old, new in zip(self.parameters, before, states_of(self.parameters))
            if new is not None and (old is None or old[0] != new[0] or (old != new and not follows_backward))
        }
        if assigned:
            self.local.update(assigned)
            self.origin, self.step_site = origin, None

    def has_reached_all(self, before: list[GradientState]) -> bool:
        """Mostly the first parameter tells, since a backward comes to it last."""
        return states_of(self.parameters[:1]) != before[:1] and not any(
            map(operator.eq, before, states_of(self.parameters))
        )

    def can_finish_early(self) -> bool:
        """Whether it shows if an inner backward completes the reduction. Views of a bucket share one version."""
        return (
            self.is_armed
            and self.waits_for_all
            and not self.moved
            and not getattr(self.wrapper(), "gradient_as_bucket_view", True)
        )

    def _finish(self) -> bool:
        self.is_armed, self.awaited = False, None
        self.reductions += 1
        self.local.clear()
        return True

    def look_for_moves(self) -> None:
        pairs = zip(self.parameters, self._accumulators)
        self.moved = {
            id(tensor) for tensor, old in pairs if old is not None and accumulator_of(tensor) not in (old, None)
        }

    def will_reduce(self, leaves: set[int]) -> bool:
        """Whether a backward that reaches these leaves is sure to make a collective."""
        self.look_for_moves()
        wrapper = self.wrapper()
        if not self.is_armed or self.is_arming_assumed or self.moved or self.reduces_by_hooks or wrapper is None:
            return False
        if wrapper._get_ddp_logging_data().get("comm_hook"):  # which may use another group, or none
            return False
        return (self.awaited or self.taken) <= leaves if self.waits_for_all else not self.taken.isdisjoint(leaves)

    def _is_finalized(self) -> bool | None:
        """The reducer's own word. None where PyTorch has no way to ask."""
        check = getattr(getattr(self.wrapper(), "reducer", None), "_check_reducer_finalized", None)
        if check is None:
            return None
        try:
            check()
        except RuntimeError:
            self._was_unfinished = True
            return False
        return True

    def is_unfinished(self) -> bool:
        """A hook may have taken a gradient away, so the reducer is asked too."""
        if self.awaited is not None and self._is_finalized():
            self._finish()
        return self.awaited is not None

    def name_unreached(self) -> str | None:
        return self.names_of(self.awaited) if self.awaited else None

    def names_of(self, ids: Iterable[int]) -> str:
        wanted = set(ids)
        return spell_names([name for key, name in self.names.items() if key in wanted])
