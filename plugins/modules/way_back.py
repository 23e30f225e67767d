#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: way_back
short_description: Keep what it takes to return to the present stack
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the roles. Records the stack, and repacks the packages that a change will replace.
extends_documentation_fragment: gpufleet.stack.in_run
options:
  stack:
    description: The stack to record. Without it, the one on record stays.
    type: dict
  touched:
    description: By role, the packages that apt will replace or remove.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Keep the way back
  gpufleet.stack.way_back:
    stack: "{{ gpufleet_plan.way_back.stack }}"
    touched: "{{ gpufleet_plan.way_back.touched }}"
"""

RETURN = r"""
{}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.in_run import RUN_ARGUMENT, in_run
from ..module_utils.way_back import keep


def main() -> None:
    options = {"stack": {"type": "dict"}, "touched": {"type": "dict", "required": True}}
    module = AnsibleModule(argument_spec={**RUN_ARGUMENT, **options})
    with in_run(module):
        changed = keep(module.params["stack"], module.params["touched"])
    module.exit_json(changed=changed)


if __name__ == "__main__":
    main()
