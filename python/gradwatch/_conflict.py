"""What a session hands to its user."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Conflict:
    """A row of the database's `conflicts` view, with its explanation. What does not apply or is not known is None."""

    rule: str
    """Such as "GW002". `gradwatch rules` lists them."""
    harm: str | None
    """One of "wrong_gradient", "harmless" and "unknown". Rules from GW005 on may have none."""
    gradient_error: float | None
    """The relative error that the write caused in the op's gradients, if it was measured: 0.5 is 50%."""
    model: str | None
    tensor: str | None
    """The qualified name of a parameter or buffer."""
    shape: str | None
    cause: str | None
    """What wrote the tensor, such as "optimizer_step"."""
    saved_by: str | None
    expected_version: int | None
    actual_version: int | None
    saved_file: str | None
    saved_line: int | None
    forward_file: str | None
    forward_line: int | None
    write_file: str | None
    write_line: int | None
    backward_file: str | None
    backward_line: int | None
    run: str
    """As this process knows it. Ranks that each made their own id get a common one in the database."""
    rank: int
    attempt: int
    """Counts the restarts that this process knows of: torchrun's, and those of the recorder for other options."""
    step: int
    seq: int
    tensor_id: int | None
    detail: str | None
    explanation: str = field(repr=False)
    """The lines, the harm and the fixes, as the job is told them. The conflicts of one backward share it."""
    _is_wrong: bool = field(repr=False)  # it would fail `--fail-on wrong`

    def __str__(self) -> str:
        return self.explanation
