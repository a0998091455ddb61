"""Observes each run of autograd's engine, which serves `backward` and `grad` alike."""

from __future__ import annotations

import functools
from typing import Any

from .. import _internals as internals
from .._loop import Backward
from .._observing import CallFailed, Observation
from .._reports import Report, Reports, is_explained
from .._sites import Site
from . import slots, stale
from .graph import running_nodes
from .ledger import Ledger
from .saves import stamp_of
from .slots import Mismatch
from .stale import Graph, Stale

_FREED_GRAPH_MESSAGE = "Trying to backward through the graph a second time"


class _Backward:
    """One run of the engine. A healthy job at the cheap level never walks its graph."""

    def __init__(self, ledger: Ledger, reports: Reports, call: Backward, facts: list[str]):
        self._reports = reports
        self._ledger, self._roots, self._inputs, self._site, self._facts = (
            ledger,
            call.roots,
            call.inputs,
            call.site,
            facts,
        )
        self._found: list[Stale] = []
        self._hooks: list[Any] = []

    @functools.cached_property
    def _graph(self) -> Graph:
        return running_nodes(self._roots, self._inputs)

    def inspect(self, frees_graph: bool) -> None:
        ledger = self._ledger
        has_known_saves = ledger.knows_saves()
        if has_known_saves:
            self._found += stale.among_known_saves(self._graph)
        if ledger.suspects:
            self._found += stale.among_suspects(self._graph, ledger)
        if ledger.trace.options.stop:
            self._stop_if_silently_wrong()
        self._hooks = [
            stale.confirm_when_needed(found) for found in self._found if found.save and found.save.old_value is not None
        ]
        if has_known_saves and frees_graph:
            for stamp in filter(None, map(stamp_of, self._graph)):
                ledger.release(stamp, self._site)

    def _stop_if_silently_wrong(self) -> None:
        self._found = [found for found in self._found if found.slot != stale.PRESUMED or found.will_raise]
        if self._found and not any(found.will_raise for found in self._found):
            found, self._found = self._found, []
            self._reports.stop(self._report(found))

    def remove_hooks(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def warn(self) -> None:
        """A slot that would have raised, in a backward that passed, was never unpacked."""
        silent = [found for found in self._found if not found.will_raise and found.slot != stale.PRESUMED]
        if silent:
            self._reports.warn(self._report(silent))

    def describe_mismatch(self, error: Mismatch) -> Report:
        return self._report(stale.after_failure(self._graph, self._ledger, self._found, error), error)

    def describe_freed_graph(self, freed_by: Site) -> Report:
        observation = {"kind": "freed", "write": self._site, "backward": freed_by}
        for stamp in filter(None, map(stamp_of, self._graph)):
            if stamp.freed_by is not None and stamp.freed_by is not self._site:
                observation.update(saved=stamp.site, forward=stamp.forward, backward=stamp.freed_by)
                break
        return observation

    def _report(self, found: list[Stale], error: Mismatch | None = None) -> Report:
        if any(each.tracked.name is None for each in found):
            self._ledger.models.name_all()
        ordered = stale.in_backward_order(found, self._graph, error)
        saves = [stale.describe(each, self._graph, self._facts) for each in ordered]
        if error is not None and not any(each.will_raise for each in found):
            saves.insert(0, stale.describe_unfound(error, self._graph, self._ledger))
        return {"kind": "overwritten", "backward": self._site, "saves": saves}


class Backwards:
    def __init__(self, ledger: Ledger, reports: Reports) -> None:
        self._ledger, self._reports = ledger, reports
        self._count = 0
        self._last_kept_graph = False
        self._freeing_sites: set[Site] = set()

    def observe(self, call: Backward) -> Observation:
        self._count += 1
        if self._count % 64 < 4 and internals.has_compiled_code():  # now and then is enough
            self._ledger.trace.note(
                "torch.compile is in use; the saves and writes inside compiled regions are not recorded"
            )
        backward = _Backward(self._ledger, self._reports, call, ["graph_retained"] if self._last_kept_graph else [])
        needs_inspection = self._ledger.may_know_saves or bool(self._ledger.suspects)
        if needs_inspection:
            backward.inspect(frees_graph=not call.keeps_graph)
        try:
            yield
        except CallFailed as failure:
            self._explain(backward, failure.error)
            return
        finally:
            backward.remove_hooks()
        if needs_inspection:
            backward.warn()
        self._last_kept_graph = call.keeps_graph
        if not call.keeps_graph:
            self._freeing_sites.add(call.site)

    def _explain(self, backward: _Backward, error: BaseException) -> None:
        if not isinstance(error, RuntimeError) or is_explained(error):
            return
        mismatch = slots.parse_mismatch(error)
        if mismatch is not None:
            self._reports.explain(backward.describe_mismatch(mismatch), error)
        elif _FREED_GRAPH_MESSAGE in str(error):
            only_candidate = next(iter(self._freeing_sites)) if len(self._freeing_sites) == 1 else None
            self._reports.explain(backward.describe_freed_graph(only_candidate), error)
