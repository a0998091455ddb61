"""Fails the tests that had conflicts.

One session of `watch()` lasts for the whole test run, and keeps the recorder going. Inside it each set-up, call and
tear-down has a session of its own, whose conflicts fail its report. Those that only the outer session hears of, as from
the import of a test file, fail the run. The totals travel on the reports, so they also add up under pytest-xdist.
"""

from __future__ import annotations

import importlib.util
import os
from collections import Counter
from collections.abc import Generator, Iterable
from typing import Any

import pytest

from ._api import Session, watch
from ._conflict import Conflict

_TOTALS = "gradwatch_totals"  # an attribute of a report
_STRAYS = "gradwatch_strays"  # a key of an xdist worker's output


def _explain(conflicts: Iterable[Conflict]) -> str:
    """A loop repeats its conflict, and one backward may have a hundred. The first at each place stands for them."""
    places: dict[object, str] = {}
    for conflict in conflicts:
        place = conflict.rule, conflict.write_file, conflict.write_line, conflict.backward_file, conflict.backward_line
        places.setdefault(place, conflict.explanation)
    return "\n\n".join(dict.fromkeys(places.values()))


def _is_excused(conflict: Conflict, item: pytest.Item) -> bool:
    return any(not mark.args or conflict.rule in mark.args for mark in item.iter_markers("gradwatch_ignore"))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


class Gate:
    def __init__(self, config: pytest.Config) -> None:
        if importlib.util.find_spec("torch") is None:
            raise pytest.UsageError("--gradwatch needs PyTorch, which this Python does not have")
        self._config = config
        self._fails_on_any = config.getoption("gradwatch_fail_on") == "any"
        self._phase: Session | None = None
        self._within_tests: set[Conflict] = set()
        self._strays: list[str] = []
        self._notes: list[str] = []
        self._tests: dict[str, Counter[str]] = {}
        try:
            # A test is too short to wait for the next audit.
            self._whole_run = watch(record=os.environ.get("GRADWATCH_RECORD") or "full")
        except ValueError as error:
            raise pytest.UsageError(f"--gradwatch: {error}") from None
        config.add_cleanup(self._whole_run.close)

    def _counts(self, conflict: Conflict) -> bool:
        return self._fails_on_any or conflict._is_wrong

    def _watch_phase(self) -> Generator[None, Any, None]:
        with watch() as self._phase:
            yield

    # Wrappers of the old style, which pytest 6 and 7 understand too.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, None]:
        yield from self._watch_phase()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        yield from self._watch_phase()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, None]:
        yield from self._watch_phase()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        """It is the innermost wrapper, and sets the call's exception, so that `xfail` sees an ordinary failure."""
        phase, self._phase = self._phase, None
        conflicts = phase.conflicts if phase else []
        self._within_tests.update(conflicts)
        failing = [conflict for conflict in conflicts if self._counts(conflict) and not _is_excused(conflict, item)]
        if failing and call.excinfo is None:
            failure = pytest.CallInfo.from_call(lambda: pytest.fail(_explain(failing), pytrace=False), call.when)
            call.excinfo = failure.excinfo
        report = (yield).get_result()
        if failing and failing[0].explanation.partition("\n")[0] not in report.longreprtext:
            report.sections.append(("gradwatch", _explain(failing)))
        totals = {"failing": len(failing), "passing": len(conflicts) - len(failing)}
        setattr(report, _TOTALS, {**totals, "trained": int(bool(phase and phase._saw_backward))})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._tests.setdefault(report.nodeid, Counter()).update(getattr(report, _TOTALS, {}))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._strays += getattr(node, "workeroutput", {}).get(_STRAYS, [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._whole_run.close()
        self._notes = self._whole_run._notes
        self._drop_repeating_warnings()
        worker_output = getattr(self._config, "workeroutput", None)
        # With xdist, this process also hears what its workers' tests did, and each worker finds its own strays.
        if not self._config.pluginmanager.has_plugin("dsession"):
            outside = [conflict for conflict in self._whole_run.conflicts if conflict not in self._within_tests]
            self._strays += filter(None, [_explain(filter(self._counts, outside))])
        if worker_output is not None:
            worker_output[_STRAYS] = self._strays
        elif (self._strays or self._whole_run._recorder_failed) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _drop_repeating_warnings(self) -> None:
        """A failed test's report has the explanation already."""
        totals = getattr(self._config.pluginmanager.get_plugin("terminalreporter"), "stats", {})
        failed = {test for test, counts in self._tests.items() if counts["failing"]}
        warnings = totals.pop("warnings", [])
        kept = [each for each in warnings if not (each.nodeid in failed and "ConflictWarning" in each.message)]
        if kept:
            totals["warnings"] = kept

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        def tests_with(total: str) -> int:
            return sum(totals[total] > 0 for totals in self._tests.values())

        terminalreporter.section("gradwatch")
        for explanation in dict.fromkeys(self._strays):
            terminalreporter.line(f"Outside any test, which fails the run:\n{explanation}", red=True)
        if self._whole_run._recorder_failed:
            terminalreporter.line("The recorder failed, so later tests were not watched. That fails the run.", red=True)
        summary = f"{tests_with('trained')} of {_count(len(self._tests), 'test')} ran a backward"
        summary += f"; {tests_with('failing') or 'none'} had a conflict that fails it"
        if tests_with("passing"):
            summary += f"; {tests_with('passing')} had one that is let pass (see `gradwatch explain`)"
        terminalreporter.line(summary + ".")
        for note in self._notes:
            terminalreporter.line(f"note: {note}", yellow=True)
