"""What the action plugins share."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ..module_utils.problems import Problem, RefusalError
from .stack import PARTS

# Raw, so that an unquoted 2.10 can still be told from the text "2.1".
PIN_ARGUMENTS = {part: {"type": "raw"} for part in PARTS}


class ProbingAction(ActionBase):
    def call(self, module: str, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        result = self._execute_module(
            module_name=f"gpufleet.stack.{module}", module_args=arguments, task_vars=task_vars
        )
        if "problems" in result:
            raise RefusalError(*(Problem(**problem) for problem in result["problems"]))
        if result.get("failed"):
            raise AnsibleActionFail(result.get("msg", f"{module} failed"), result=result)
        return dict(result)

    def probe(self, task_vars: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the probe, and the facts that came with it, such as the Python that Ansible found."""
        facts = self.call("gpu_facts", {}, task_vars)["ansible_facts"]
        return facts.pop("gpufleet"), facts
