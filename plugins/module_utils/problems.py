"""The shape of everything that is refused or has failed."""

from __future__ import annotations

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.message} Fix: {self.fix}"


class RefusalError(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems

    def result(self) -> dict[str, object]:
        """Return the keys that a failed task carries."""
        return {"msg": str(self), "problems": [asdict(problem) for problem in self.problems]}
