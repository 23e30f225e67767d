from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.problems import RefusalError
from ..plugin_utils.hardware import read_capability
from ..plugin_utils.pins import read_pins
from ..plugin_utils.probing import PIN_ARGUMENTS
from ..plugin_utils.requests import hostless_request
from ..plugin_utils.resolver import resolve
from ..plugin_utils.stack import PLAIN_NAMES


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self.validate_argument_spec(
            {
                **PIN_ARGUMENTS,
                "platform": {"type": "str", "choices": ["linux", "windows"], "default": "linux"},
                "compute_capabilities": {"type": "list", "elements": "raw", "default": []},
            }
        )[1]
        try:
            capabilities = [read_capability(value) for value in arguments["compute_capabilities"]]
            stack = resolve(hostless_request(read_pins(arguments, PLAIN_NAMES), arguments["platform"], capabilities))
        except RefusalError as refusal:
            return {"failed": True, **refusal.result()}
        return {"changed": False, "versions": stack.versions()}
