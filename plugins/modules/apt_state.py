#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apt_state
short_description: Read what apt knows of the host
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to M(gpufleet.stack.bundle). Reads the installed packages, the sources less their passwords, and the keys.
"""

EXAMPLES = r"""
- name: Read apt's state
  gpufleet.stack.apt_state:
"""

RETURN = r"""
apt:
  description: The state.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.apt_state import apt_state


def main() -> None:
    module = AnsibleModule(argument_spec={}, supports_check_mode=True)
    module.exit_json(changed=False, apt=apt_state())


if __name__ == "__main__":
    main()
