from __future__ import annotations

from typing import Any

from ..module_utils.problems import RefusalError
from ..plugin_utils.installed import drift, drift_problem, installed_versions, misfits
from ..plugin_utils.pins import read_pins
from ..plugin_utils.probing import PIN_ARGUMENTS, ProbingAction
from ..plugin_utils.stack import PARTS, PLAIN_NAMES


class ActionModule(ProbingAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self.validate_argument_spec(PIN_ARGUMENTS)[1]
        try:
            pins = read_pins(arguments, PLAIN_NAMES, unlisted=PARTS)
        except RefusalError as refusal:
            return {"failed": True, **refusal.result()}
        probe, facts = self.probe(task_vars or {})
        differences = drift(probe, pins)
        result = {
            "changed": False,
            "ansible_facts": facts,
            "installed": installed_versions(probe),
            "drift": differences,
        }
        problems = [*map(drift_problem, differences), *misfits(probe)]
        return {**result, "failed": True, **RefusalError(*problems).result()} if problems else result
