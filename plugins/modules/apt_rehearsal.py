#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apt_rehearsal
short_description: Work out apt transactions without changing the host
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to M(gpufleet.stack.plan). Adds the sources to a throwaway copy of apt's state and simulates there.
extends_documentation_fragment: gpufleet.stack.in_run
options:
  sources:
    description: NVIDIA's C(repository), whether C(nvidia) is needed, and C(distro), C(local) and C(mirror).
    type: dict
    required: true
  bare:
    description: Work them out for a host that has no package at all, as a lock must.
    type: bool
    default: false
  requests:
    description: What each role wants, in the order of the roles.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Check that the sources answer
  gpufleet.stack.apt_rehearsal:
    sources: "{{ sources }}"
    requests: []
"""

RETURN = r"""
transactions:
  description: By role, the C(version), apt-get's C(arguments), what changes, the sizes, and what to lock.
  returned: success
  type: dict
disable:
  description: The addresses of the host's entries for NVIDIA that apt cannot use.
  returned: success
  type: list
  elements: str
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.apt_rehearsal import lifted_holds, rehearse
from ..module_utils.apt_scratch import ScratchApt
from ..module_utils.in_run import RUN_ARGUMENT, in_run, scratch_folder
from ..module_utils.packages import all_packages


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **RUN_ARGUMENT,
            "sources": {"type": "dict", "required": True},
            "bare": {"type": "bool", "default": False},
            "requests": {"type": "list", "elements": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    requests, bare = module.params["requests"], module.params["bare"]
    with in_run(module), scratch_folder(module.check_mode) as folder:
        apt = ScratchApt(Path(folder), module.params["sources"], lifted_holds(requests), bare)
        answer = rehearse(apt, [] if bare else all_packages(), requests)
    module.exit_json(changed=False, **answer)


if __name__ == "__main__":
    main()
