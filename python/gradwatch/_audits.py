"""Decides on which steps values are looked at, and lets all that is asked of a device share one wait.

Training repeats itself, so what needs values is done only on *audited* steps: 0, 1, 2, 4, 8, 16 and so on, the rest
of any step in which the job takes a call path that it never took before, and every step under `--record full`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

import torch

from . import _internals as internals
from ._internals import Tensor
from ._observing import Observation

if TYPE_CHECKING:
    from ._loop import Backward, Step
    from ._session import Session

_BACKWARDS_OF_AN_AUDIT = 8  # a job may accumulate many, or have no optimizer at all
_MOST_QUESTIONS = 256


def _is_due(count: int) -> bool:
    return count & (count - 1) == 0


class Audits:
    def __init__(self, session: Session) -> None:
        self.is_on = False
        self.is_scheduled = False  # depends on the step alone, so the ranks agree on it
        self.on_switch: Callable[[bool], None] = lambda _: None
        self._session, self._trace = session, session.trace
        options = session.trace.options
        self._window = range(options.full_first_step, options.full_last_step + 1)  # of --record full
        self._questions: list[tuple[Tensor, Callable[[list[Any]], None]]] = []
        self._backwards = 0  # in this step
        self._unscheduled = 0  # audits so far
        self._is_wanted_next = self._is_counted = self._is_capturing = False

    def attach(self) -> None:
        """Call after the parts, so that their questions are asked before they are answered here."""
        session = self._session
        session.loop.around_backward.insert(0, self._observe_backward)
        session.loop.around_step.insert(0, self._observe_step)
        session.loop.after_step.append(self._begin_step)
        session.after_fork(self._questions.clear)
        self._trace.before_close.append(self.answer_now)
        graph = getattr(torch.cuda, "CUDAGraph", None)
        session.observe(
            "graph capture", (graph, "capture_begin", self._observe_capture), (graph, "capture_end", self._observe_end)
        )
        self._begin_step()

    def request(self, also_next_step: bool = False) -> None:
        """The job has done something new. One that does so in every step is audited in one of a hundred."""
        if not self._is_capturing and self._unscheduled < 64 + self._trace.step // 100:
            self._unscheduled += also_next_step or not self.is_on
            self._is_wanted_next |= also_next_step
            self._switch(True)

    def read_later(self, tensor: Tensor, callback: Callable[[list[Any]], None]) -> None:
        """Calls back with the elements of an int64 or float32 tensor: at once if it is on the host, and otherwise
        before the end of this audited step, or of the next."""
        if tensor.device.type == "cpu":
            callback(tensor.flatten().tolist())
        else:
            self._questions.append((tensor.flatten(), callback))

    def answer_now(self) -> None:
        """Waits for the device, if anything was asked."""
        if not self._questions or self._is_capturing or internals.is_capturing():
            return
        questions, self._questions[:] = list(self._questions), []
        words = [tensor.view(torch.int32).to(questions[0][0].device) for tensor, _ in questions]
        answers = torch.cat(words).cpu().split([len(part) for part in words])
        for (tensor, callback), answer in zip(questions, answers):
            callback(answer.clone().view(tensor.dtype).tolist())

    def _switch(self, is_on: bool) -> None:
        if is_on != self.is_on:
            self.is_on = is_on
            self.on_switch(is_on)

    def _begin_step(self) -> None:
        step = self._trace.step
        self.is_scheduled = _is_due(step) or step in self._window
        if self.is_on or self.is_scheduled or self._is_wanted_next:
            self._switch((self.is_scheduled or self._is_wanted_next) and not self._is_capturing)
        self._backwards, self._is_wanted_next, self._is_counted = 0, False, False

    def _count(self) -> None:
        if not self._is_counted:
            self._is_counted = True
            self._trace.count_audit()

    def _observe_backward(self, backward: Backward) -> Observation:
        if not backward.is_outermost:
            return
        if self.is_on:
            self._count()  # now, since this backward may be the job's last
        yield
        self._backwards += 1
        if self.is_on:
            self._count()
            if len(self._questions) > _MOST_QUESTIONS or not self._session.loop.has_optimizer:
                self.answer_now()
        if self._backwards >= _BACKWARDS_OF_AN_AUDIT and self._trace.step not in self._window:
            self._switch(self._backwards > _BACKWARDS_OF_AN_AUDIT and _is_due(self._backwards))

    def _observe_step(self, _step: Step) -> Observation:
        if self.is_on or self._is_counted:
            yield
            self.answer_now()

    def _observe_capture(self, *_args: Any, **_kwargs: Any) -> Observation:
        """Whatever an audit computed now would be replayed for ever."""
        yield
        self._is_capturing = True
        self._switch(False)

    def _observe_end(self, *_args: Any, **_kwargs: Any) -> Observation:
        self._is_capturing = False
        yield
