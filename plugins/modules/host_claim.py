#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: host_claim
short_description: Take or release a run's claim on a host
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the roles and to M(gpufleet.stack.plan).
extends_documentation_fragment: gpufleet.stack.in_run
options:
  state:
    description: V(taken) waits a few seconds for the claim, and no longer.
    type: str
    choices: [taken, released]
    required: true
  keep_downloads:
    description: For V(released), leave what was fetched for a later step.
    type: bool
    default: false
  dead_run:
    description: A run that the controller knows to have ended.
    type: dict
  wait_for_apt:
    description: How many seconds to wait for somebody else's apt, once the claim is taken.
    type: int
"""

EXAMPLES = r"""
- name: Leave the host to other runs
  gpufleet.stack.host_claim:
    state: released
"""

RETURN = r"""
other:
  description: The claim of another run that is in the way, or null.
  returned: success
  type: dict
"""

import json
import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import claim
from ..module_utils.dpkg_state import wait_for_apt
from ..module_utils.in_run import RUN_ARGUMENT, in_run

SECONDS_OF_ONE_TRY = 3


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **RUN_ARGUMENT,
            "state": {"type": "str", "choices": ["taken", "released"], "required": True},
            "keep_downloads": {"type": "bool", "default": False},
            "dead_run": {"type": "dict"},
            "wait_for_apt": {"type": "int"},
        }
    )
    run, deadline = json.loads(module.params["run"])["claim"], time.monotonic() + SECONDS_OF_ONE_TRY
    if module.params["state"] == "released":
        claim.release(run, module.params["keep_downloads"])
        module.exit_json(changed=False, other=None)
    while not claim.take(run, module.params["dead_run"]):
        if time.monotonic() > deadline:
            module.exit_json(changed=False, other=claim.holder() or {"run": {}})
        time.sleep(0.2)
    with in_run(module):
        claim.clear_leftovers()
        if module.params["wait_for_apt"] is not None:
            wait_for_apt(module.params["wait_for_apt"])
    module.exit_json(changed=False, other=None)


if __name__ == "__main__":
    main()
