#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_checks
short_description: Build and run the GPU checks
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the verify role. Keeps the result on the host, where M(gpufleet.stack.plan) reads and judges it.
options:
  job:
    description: What to check, from the plan.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run the checks
  gpufleet.stack.gpu_checks:
    job: "{{ verify_plan.verify.job }}"
"""

RETURN = r"""
verification:
  description: The result as it is stored.
  returned: success
  type: dict
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.problems import RefusalError
from ..module_utils.verification import verify


def main() -> None:
    module = AnsibleModule(argument_spec={"job": {"type": "dict", "required": True}})
    os.umask(0o022)
    try:
        module.exit_json(changed=False, verification=verify(module.params["job"]))
    except RefusalError as refusal:
        module.fail_json(**refusal.result())


if __name__ == "__main__":
    main()
