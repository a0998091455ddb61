"""GW005: a step that applies gradients which the ranks did not average.

A step that is healthy costs one look at each reducer's model. Otherwise each batch of local gradients goes through:

    averaged by hand?  ->  nothing, and the answer is kept while the job makes as many collectives in each step
    reported before?   ->  recorded again
    else               ->  a suspicion, which is decided later (suspicion.py), or at once under --on-conflict stop
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

from .._internals import Tensor, is_capturing
from .._loop import Step
from .._observing import Observation
from .._reports import Report
from .._session import Session
from .._sites import Site
from . import causes, checksums
from .causes import Cause, Strangers
from .collectives import Collectives
from .native import Handling, Native
from .reducers import Reducers
from .replica import NO_FORWARD, GradientState, Origin, Replica, states_of
from .suspicion import Outcome, Suspicion

_ELEMENTS_OF_A_METRIC = 4  # a collective no larger than this is for a log


class Batch(NamedTuple):
    """Local gradients of one step that have one cause."""

    replica: Replica
    parameters: list[Tensor]
    states: list[GradientState] | None  # as their backward left them
    fact: str
    site: Site

    @property
    def key(self) -> tuple[Any, ...]:
        return self.replica.serial, self.fact, self.replica.origin.backward, self.site


class _Plan(NamedTuple):
    """How an optimizer's parameters belong to the reducers."""

    ids: list[int]
    replicas: list[Replica]
    strangers: list[Strangers]


def _applies_gradients_as_they_are(step: Step) -> bool:
    """A closure may yet reduce them, and so may an optimizer that is not PyTorch's own."""
    return not step.has_closure and type(step.optimizer).__module__.startswith("torch.optim.")


class Unreduced:
    def __init__(self, session: Session, native: Native, collectives: Collectives, reducers: Reducers) -> None:
        self._session, self._native, self._collectives, self._reducers = session, native, collectives, reducers
        self.before_step: list[Callable[[list[Replica], Site], None]] = []  # with the replicas that it updates
        self._plans: weakref.WeakKeyDictionary[Any, _Plan] = weakref.WeakKeyDictionary()  # by optimizer
        self._pending: dict[tuple[Any, ...], Suspicion] = {}
        self._reported: dict[tuple[Any, ...], Report] = {}
        self._innocent: set[tuple[Any, ...]] = set()  # looked at again only in audits
        self._averaged: dict[tuple[Any, ...], int] = {}  # with the number of exchanges that did it
        self._has_noted_unwrapped = False
        reducers.before_backward.append(self._review)
        reducers.on_change.append(self._plans.clear)
        reducers.on_unfinished.append(self._hand_over)
        collectives.before_leaving.append(self._conclude_all)
        session.reports.held_back.append(self._conclude_all)

    def _plan(self, step: Step) -> _Plan:
        ids, plan = list(map(id, step.parameters)), self._plans.get(step.optimizer)
        if plan is None or plan.ids != ids:
            replicas = self._reducers.shared()
            stepped = [replica for replica in replicas if not replica.taken.isdisjoint(ids)]
            strangers = causes.find_strangers(step.parameters, replicas) if replicas else []
            plan = self._plans[step.optimizer] = _Plan(ids, stepped, strangers)
        return plan

    def observe_step(self, step: Step) -> Observation:
        if not self._reducers.has_shared:
            for replica in self._reducers.all():  # alone, the first step after a backward is taken to be its own
                if replica.step_site is None:
                    replica.step_site, replica.step_number = step.site, self._session.trace.step
            return
        plan, is_stopping = self._plan(step), self._session.trace.options.stop
        for replica in plan.replicas:
            replica.follow_assignments()
        for callback in self.before_step:
            callback(plan.replicas, step.site)
        before: dict[tuple[Any, ...], Tensor] = {}
        if plan.strangers or any(replica.local for replica in plan.replicas):
            for batch in self._batches(plan, step.site):
                if self._is_new(batch) and not is_capturing():
                    before[batch.key] = checksums.sums_of(batch.parameters)
                    if is_stopping and _applies_gradients_as_they_are(step):
                        self._stop_before(batch)
        yield
        for suspicion in self._pending.values():
            if suspicion.optimizer_id == id(step.optimizer) and not is_capturing():
                suspicion.follow_step()
        if plan.strangers or any(replica.local for replica in plan.replicas):
            for batch in list(self._batches(plan, step.site)):
                self._follow(batch, before.get(batch.key), id(step.optimizer))
            for replica in plan.replicas:
                for key in plan.ids if replica.local else ():
                    replica.local.pop(key, None)
        for replica in plan.replicas:
            replica.step_site, replica.step_number = replica.step_site or step.site, self._session.trace.step
            replica.next_origin = NO_FORWARD

    def _batches(self, plan: _Plan, site: Site) -> Iterator[Batch]:
        for replica in plan.replicas:
            if replica.local and not replica.averages_parameters:
                fact = causes.UNUSED if replica.is_unfinished() else "moved" if replica.moved else replica.origin.fact
                stepped = replica.local.keys() & plan.ids
                local = [tensor for tensor in replica.parameters if id(tensor) in stepped and tensor.grad is not None]
                if local:
                    yield Batch(replica, local, [replica.local[id(tensor)] for tensor in local], fact, site)
        for strangers in plan.strangers:
            replica = strangers.replica
            local = [tensor for tensor in strangers.parameters if tensor.grad is not None]
            if strangers.fact == causes.OUTSIDE and not self._is_trained_beside():
                self._note_unwrapped(strangers)
                continue
            if local and not replica.averages_parameters:
                yield Batch(replica, local, None, strangers.fact, site)

    def _is_trained_beside(self) -> bool:
        """A copy that an inner loop adapts has backwards of its own. And a job whose forward or backward exchanges
        tensors may hold shards of one layer."""
        window = self._reducers.latest_reduced
        if window is None:
            return False
        exchanges = self._collectives.exchanges
        during = exchanges.since(window.start)[exchanges.count - window.stop :]
        return all(exchange.elements <= _ELEMENTS_OF_A_METRIC for exchange in during)

    def _note_unwrapped(self, strangers: Strangers) -> None:
        if not self._has_noted_unwrapped:
            self._has_noted_unwrapped = True
            detail = (causes.of_strangers(strangers, self._session.models).detail or "").rstrip(".")
            self._session.trace.note(f"{detail}. That may be meant, so the ranks were not compared", is_shown=False)

    def _origin(self, batch: Batch) -> Origin:
        """A reducer's model does not see the backwards that reach only strangers."""
        if batch.states is not None:
            return batch.replica.origin
        return self._reducers.latest_backward._replace(
            exchanges=min(self._reducers.latest_backward.exchanges, batch.replica.origin.exchanges)
        )

    def _is_new(self, batch: Batch) -> bool:
        key = batch.key
        if key in self._pending or key in self._reported or key in self._averaged:
            return False
        return key not in self._innocent or self._session.audits.is_scheduled

    def _is_averaged_by_hand(self, batch: Batch) -> bool:
        exchanges, since = self._collectives.exchanges, self._origin(batch).exchanges
        if exchanges.count == since:
            self._averaged.pop(batch.key, None)
            return False
        if self._averaged.get(batch.key) == exchanges.count - since:
            return True
        gradients = [tensor.grad for tensor in batch.parameters]
        coverage = exchanges.cover(gradients, since)
        total = sum(gradient.numel() for gradient in gradients)
        now = states_of(batch.parameters)
        for gradient, in_place, old, new in zip(gradients, coverage.in_place, batch.states or now, now):
            # A write through `.data` cannot be seen. It is assumed after an all-reduce, and for strangers.
            was_written = old != new or coverage.is_reduced_elsewhere or batch.states is None
            was_replaced = old is not None and new is not None and old[0] != new[0]
            handling = Handling(gradient.numel(), in_place, coverage.elsewhere, total, was_replaced, was_written)
            if not self._native.is_averaged_by_hand(handling):
                self._averaged.pop(batch.key, None)
                return False
        self._averaged[batch.key] = exchanges.count - since
        return True

    def _cause(self, batch: Batch) -> Cause:
        replica = batch.replica
        if batch.states is None:
            return causes.of_strangers(Strangers(replica, batch.parameters, batch.fact), self._session.models)
        if batch.fact == causes.UNUSED:
            return causes.of_unfinished(replica, replica.awaited or set())
        return causes.of_moves(replica) if batch.fact == "moved" else Cause((batch.fact,))

    def _report(self, batch: Batch, cause: Cause) -> Report:
        replica, origin = batch.replica, self._origin(batch)
        return {
            "rule": "GW005",
            "is_wrong": True,
            "model": cause.model or self._session.models.label(replica.module),
            "facts": cause.facts,
            "detail": cause.detail,
            "forward": origin.forward or (replica.bypass_site if "bypassed_wrapper" in cause.facts else None),
            "backward": origin.backward,
            "write": batch.site,
        }

    def _stop_before(self, batch: Batch) -> None:
        if batch.fact in (causes.OUTSIDE, causes.ASSIGNED) or self._is_averaged_by_hand(batch):
            return
        gradients = [tensor.grad for tensor in batch.parameters]
        if not all(map(checksums.can_sum, gradients)) or any(checksums.read(checksums.nonzero_flags(gradients))[0]):
            report = self._reported[batch.key] = self._report(batch, self._cause(batch))
            batch.replica.is_suspected = True
            self._session.reports.stop(report)

    def _follow(self, batch: Batch, before: Tensor | None, optimizer_id: int) -> None:
        key, step = batch.key, self._session.trace.step
        if self._is_averaged_by_hand(batch) or is_capturing():
            return
        if key in self._reported:
            self._session.reports.warn(self._reported[key])
        elif key in self._pending:
            self._pending[key].steps.append(step)
        elif self._is_new(batch):
            self._suspect(batch, before, optimizer_id)

    def _suspect(self, batch: Batch, before: Tensor | None, optimizer_id: int) -> None:
        replica, origin, team = batch.replica, self._origin(batch), self._collectives.team
        cause = self._cause(batch)
        suspicion = Suspicion(replica, batch.parameters, cause, self._report(batch, cause), origin.exchanges)
        suspicion.steps, suspicion.optimizer_id = [self._session.trace.step], optimizer_id
        suspicion.follow_step()
        if not suspicion.measure(before):
            self._innocent.add(batch.key)
            return
        exchanges = self._collectives.exchanges.since(origin.exchanges)
        suspicion.has_exchanged = any(exchange.elements > _ELEMENTS_OF_A_METRIC for exchange in exchanges)
        group = self._reducers.group_of(replica)
        if team is not None and group is not None:
            with team.order.lock:
                suspicion.post(team.boards, group)
        self._pending[batch.key] = suspicion
        replica.is_suspected |= not suspicion.is_outside
        if "bypassed_wrapper" in suspicion.cause.facts:
            self._reducers.look_for_bypass(replica)

    def _review(self) -> None:
        """Before each backward, when whatever follows a step has happened."""
        is_stopping = self._session.trace.options.stop
        for key, suspicion in list(self._pending.items()) if self._pending and not is_capturing() else ():
            if self._is_cleared(key, suspicion):
                continue
            # By the second step, the other ranks have posted their checksums of the first.
            if suspicion.is_due(self._session.trace.step) or (
                is_stopping and len(suspicion.steps) > suspicion.is_outside
            ):
                self._conclude(key, is_ending=False)

    def _is_cleared(self, key: tuple[Any, ...], suspicion: Suspicion) -> bool:
        replica = suspicion.replica
        if causes.UNUSED in suspicion.cause.facts:
            is_cleared = replica.awaited is None  # the next forward passed, so the reducer had finished after all
        else:
            is_cleared = replica.averages_parameters or suspicion.were_parameters_averaged(self._collectives.exchanges)
            replica.averages_parameters |= is_cleared and not suspicion.is_outside
        if is_cleared:
            self._innocent.add(key)
            del self._pending[key]
        return is_cleared

    def _conclude_all(self) -> None:
        for key, suspicion in list(self._pending.items()):
            if not self._is_cleared(key, suspicion):
                self._conclude(key, is_ending=True)

    def _conclude(self, key: tuple[Any, ...], is_ending: bool) -> None:
        suspicion, team, trace = self._pending.pop(key), self._collectives.team, self._session.trace
        with team.order.lock if team else contextlib.nullcontext():
            outcome = suspicion.decide(is_ending)
        if outcome is Outcome.NEVER_EQUAL:
            detail = (suspicion.cause.detail or "").rstrip(".")
            trace.note(f"{detail}. The ranks' values differed from the start, so that may be meant")
        if outcome in (Outcome.INNOCENT, Outcome.NEVER_EQUAL):
            self._innocent.add(key)
            return
        report = self._reported[key] = suspicion.report
        if "bypassed_wrapper" in report["facts"]:
            report["forward"] = suspicion.replica.bypass_site
        if outcome is Outcome.EQUAL:
            report["facts"] += ("replicas_equal",)
            report["is_wrong"] = False
        tell = self._session.reports.stop if trace.options.stop and not is_ending else self._session.reports.warn
        for step in suspicion.steps:
            tell({**report, "steps_ago": trace.step - step})

    def _hand_over(self, replica: Replica) -> None:
        """PyTorch has failed over an unfinished reduction, and that error gets the explanation."""
        self._pending = {key: suspicion for key, suspicion in self._pending.items() if suspicion.replica is not replica}
