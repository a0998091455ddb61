"""Follows each backward, and reports the stale saves that it needed.

A healthy backward costs two calls of the log. Only if the graph may hold a stale save is it walked, to learn which op
saved what, and to hook those nodes so that the harm is measured on the real gradients. Which saves were really needed,
and what they held at that moment, the log learns from their unpacking.

If PyTorch raises, the nodes that it never reached are looked at too, since the first error is often not the worst.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .. import _internals as internals
from .._internals import Node, tensors_in
from .._loop import Backward
from .._observing import CallFailed, Observation, StopJob
from .._reports import Report, is_explained
from .._session import Session
from .._shim import Cause
from . import harm, reads
from .graph import Graph, running_nodes
from .log import Log, Save
from .recomputations import Recomputation, reports_of
from .stale import Mismatch, Stale, Stories, Use, parse_mismatch, resolve

_FREED_GRAPH_MESSAGE = "Trying to backward through the graph a second time"
_MOST_TRIALS = 64  # of nodes that backward has not reached


def _use_of(node: Node, slot: str, wanted: set[int]) -> Use:
    mode = reads.batch_norm_mode(node)
    use = Use("batch_norm" if mode else reads.op_of(node), reads.is_read(node, slot, wanted))
    if mode is not None and slot.startswith("running_"):
        use.facts = ["norm_statistic", "saved_in_eval"] if mode == "eval" else ["norm_statistic"]
    return use


class Backwards:
    def __init__(self, session: Session, log: Log, stories: Stories) -> None:
        self.recomputations: list[Recomputation] = []  # of the backward in progress, as are the next two
        self._uses: dict[Save, Use] = {}
        self._needed: list[Save] = []
        self._session, self._log, self._stories = session, log, stories
        self._count = 0
        self._last_kept_graph = False

    def observe(self, call: Backward, blame: BaseException | None = None) -> Observation:
        """With `blame`, a failure is explained after that error in place of its own."""
        hooks: list[Any] = []
        error = None
        may_be_stale = self._log.begin_backward(call.roots)
        try:
            if may_be_stale:
                self._prepare(call, hooks)
            yield
        except CallFailed as failure:
            error = failure.error
        except StopJob:
            self._forget()
            raise
        finally:
            self._needed += self._log.end_backward()
            for hook in hooks:
                hook.remove()
        if error is not None:
            self._explain(call, error, blame or error)
            del error  # its traceback holds this frame
        if call.is_outermost:
            self._finish(call)
            if blame is None:
                self._note_compiled_code()

    def _finish(self, call: Backward) -> None:
        if self._needed or self.recomputations:
            found = [stale for stale in self._stale(self._needed) if not stale.will_raise]
            self._report(call, found, self._warn_or_stop, self._session.audits.is_on)
        if self._uses or self._needed or self.recomputations:
            self._forget()
        self._last_kept_graph = call.keeps_graph

    def _note_compiled_code(self) -> None:
        self._count += 1
        if self._count % 64 < 4 and internals.has_compiled_code():  # now and then is enough
            note = "torch.compile is in use; the saves and writes inside compiled regions are not recorded"
            self._session.trace.note(note)

    def _forget(self) -> None:
        self._uses, self._needed, self.recomputations = {}, [], []

    def _look_at(self, graph: Graph, has_failed: bool) -> dict[Node, list[Save]]:
        stale: dict[Node, list[Save]] = {}
        for node, wanted in graph.items():
            for slot, save, is_hooked in self._log.stale_saves_of(node, has_failed):
                stale.setdefault(node, []).append(save)
                if save not in self._uses:
                    self._uses[save] = _use_of(node, slot, wanted)
                    self._uses[save].is_hooked = is_hooked
        return stale

    def _prepare(self, call: Backward, hooks: list[Any]) -> None:
        graph = running_nodes(call.roots, call.inputs)
        stale = self._look_at(graph, has_failed=False)
        if self._session.trace.options.stop:
            self._stop_if_silently_wrong(call, graph, stale)
        for node, wanted in graph.items():
            saves = [save for save in stale.get(node, ()) if self._uses[save].is_read and save.can_be_rehearsed()]
            if saves or (self._session.audits.is_on and harm.is_opaque(node)):
                hooks.append(node.register_prehook(functools.partial(self._measure, node, wanted, saves)))

    def _measure(self, node: Node, wanted: set[int], saves: list[Save], gradients: Sequence[Any]) -> None:
        try:
            is_on_host = all(gradient.device.type == "cpu" for gradient in tensors_in(gradients))
            if not (is_on_host or self._session.audits.is_on):
                return
            if not saves or any(save.compare() is not False for save in saves):
                for save, error in harm.measure(self._log, node, gradients, wanted).items():
                    self._uses.setdefault(save, Use()).error = error
        except Exception as fault:
            self._session.guard.fail(fault)

    def _try_ahead(self, graph: Graph, stale: dict[Node, list[Save]]) -> list[Save]:
        """Compares the saves of nodes that have not run, and acquits those that the node does not read. Returns them
        in the order in which backward would meet them."""
        stale = {node: saves for node, saves in stale.items() if not any(self._uses[save].is_hooked for save in saves)}
        trials = 0
        for node, saves in stale.items():
            suspects = [save for save in saves if save.compare() is not False and self._uses[save].is_read]
            suspects = [save for save in suspects if save.can_be_rehearsed() and self._uses[save].error is None]
            if suspects and trials < _MOST_TRIALS:
                trials += 1
                for save in harm.find_unread(self._log, node, graph[node]):
                    self._uses.setdefault(save, Use()).error = 0.0
        return sorted((save for saves in stale.values() for save in saves), key=lambda save: -save.describe()["age"])

    def _stop_if_silently_wrong(self, call: Backward, graph: Graph, stale: dict[Node, list[Save]]) -> None:
        """What only shows during the backward, and all on a device outside an audit, stops the job after it."""
        if not self._session.audits.is_on and any(root.device.type != "cpu" for root in tensors_in(call.roots)):
            return
        found = self._stale(self._try_ahead(graph, stale))
        raw = self._session.trace.cause_number(Cause.UNTRACKED_WRITE)  # offloading undoes such a write in a hook
        found = [each for each in found if each.facts["changed"] is not None]
        found = [each for each in found if all(hit["cause"] != raw for hit in each.facts["hits"])]
        if not any(each.will_raise for each in found):
            self._report(call, found, self._stop_if_wrong, may_wait=True)
            self._session.audits.answer_now()
        for use in self._uses.values():
            use.error = None

    def _stop_if_wrong(self, report: Report) -> None:
        saves = report.get("saves", ())
        if any(save["read"] and any(write["changed"] for write in save["writes"]) for save in saves):
            self._session.reports.stop(report)

    def _warn_or_stop(self, report: Report) -> None:
        if not self._session.trace.options.stop:
            self._session.reports.warn(report)
            return
        try:
            self._session.reports.stop(report)
        except StopJob as stop:
            self._session.guard.raise_later(RuntimeError(*stop.args))

    def _explain(self, call: Backward, error: BaseException, blame: BaseException) -> None:
        if not isinstance(error, Exception) or is_explained(error):
            return
        mismatch, tell = parse_mismatch(error), functools.partial(self._session.reports.explain, error=blame)
        if mismatch is not None:
            self._explain_mismatch(call, mismatch, tell)
        elif _FREED_GRAPH_MESSAGE in str(error):
            saved, freed = (self._stories.places[place] for place in self._log.find_freed_node(call.roots))
            sites = {"saved": saved.site, "forward": saved.forward, "write": call.site, "backward": freed.site}
            tell({"rule": "GW006", **sites})
        elif any(recomputation.first_misfit() is not None for recomputation in self.recomputations):
            self._report(call, [], lambda report: tell(report) if "rule" in report else None, may_wait=True)
            self._session.audits.answer_now()
        self._forget()

    def _explain_mismatch(self, call: Backward, mismatch: Mismatch, tell: Any) -> None:
        graph, needed = running_nodes(call.roots, call.inputs), set(self._needed)
        stale = self._look_at(graph, has_failed=True)
        unreached = {node: saves for node, saves in stale.items() if not needed.issuperset(saves)}
        found = self._stale([*self._needed, *self._try_ahead(graph, unreached)])
        found.sort(key=lambda each: not (each.will_raise and each.figures == mismatch))
        unfollowed = [] if found and found[0].will_raise else [self._stories.describe_unfollowed(mismatch)]
        self.recomputations = []
        self._report(call, found, tell, may_wait=True, more_saves=unfollowed)
        self._session.audits.answer_now()

    def _stale(self, saves: list[Save]) -> list[Stale]:
        found = [Stale(save.describe(), self._uses.get(save) or Use()) for save in dict.fromkeys(saves)]
        if self._stories.find_names(found):
            found = [Stale(save.describe(), stale.use) for save, stale in zip(dict.fromkeys(saves), found)]
        return found

    def _report(
        self, call: Backward, found: list[Stale], tell: Any, may_wait: bool, more_saves: Sequence[Report] = ()
    ) -> None:
        recomputations, stories, site = self.recomputations, self._stories, call.site
        facts = ["graph_retained"] if self._last_kept_graph else []

        step = self._session.trace.step

        def judge() -> None:
            when = {"backward": site, "steps_ago": self._session.trace.step - step}
            saves = [*more_saves, *stories.describe_all(found)]
            saves, conflicts = reports_of(recomputations, saves, stories)
            for save in saves:
                save["facts"] = [*save.get("facts", ()), *facts]
            if saves:
                tell({"kind": "overwritten", "saves": saves, **when})
            for conflict in conflicts:
                tell({**conflict, **when})

        unknowns = [unknown for stale in found for unknown in stale.unknowns()]
        unknowns += [unknown for recomputation in recomputations for unknown in recomputation.unknowns()]
        resolve(self._session, unknowns, may_wait, judge)
