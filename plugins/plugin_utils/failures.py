"""The status and the problems of a host on which a task has failed."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..module_utils.problems import Problem
from .verdict import of_refusal


def entry_in(result: Mapping[str, Any]) -> dict[str, Any]:
    """The plan of a host that fails keeps it out of sight, in the diff."""
    diff = result.get("diff")
    return dict(result.get("gpufleet_report") or (diff.get("gpufleet_report", {}) if isinstance(diff, dict) else {}))


def _failure(result: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the result of the task, or of the item of its loop that failed."""
    return next((item for item in result.get("results", []) if isinstance(item, dict) and item.get("failed")), result)


def task_problem(code: str, task: str, result: Mapping[str, Any], fix: str) -> dict[str, str]:
    failure = _failure(result)
    lines = f"{failure.get('stderr') or failure.get('msg', '')}".strip().splitlines()
    # A traceback names its cause in the last line.
    cause = lines[-1:] if "Traceback (most recent call last):" in lines else lines[-8:]
    return {"code": code, "message": f"{task}: {' '.join(' '.join(cause).split())}", "fix": fix}


def outcome_of(task: str, result: Mapping[str, Any], before_changes: bool) -> dict[str, Any]:
    if entry := entry_in(result):
        return {"status": entry["status"], "problems": entry["problems"]}
    problems = _failure(result).get("problems") or [
        task_problem("task_failed", task, result, "Mend the cause, and run again.")
    ]
    verdict = of_refusal(tuple(Problem(**problem) for problem in problems), before_changes)
    return {"status": verdict.status, "problems": list(map(asdict, verdict.problems))}
