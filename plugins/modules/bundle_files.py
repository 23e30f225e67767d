#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: bundle_files
short_description: Bring files of a bundle onto the host, and check them
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the roles. The host fetches those that have a URL, and the controller sends the others.
extends_documentation_fragment: gpufleet.stack.in_run
options:
  files:
    description: The files, from the plan.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Bring the bundle's files
  gpufleet.stack.bundle_files:
    files: "{{ gpufleet_plan.bundle }}"
"""

RETURN = r"""
lacking:
  description: The places of the files that the controller has to send.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bundle_files import bring
from ..module_utils.in_run import RUN_ARGUMENT, in_run


def main() -> None:
    options = {"files": {"type": "list", "elements": "dict", "required": True}}
    module = AnsibleModule(argument_spec={**RUN_ARGUMENT, **options})
    with in_run(module):
        lacking = bring(module.params["files"])
    module.exit_json(changed=False, lacking=lacking)


if __name__ == "__main__":
    main()
