#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apt_sources
short_description: Add the apt sources that a plan needs
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the roles. Writes the sources that M(gpufleet.stack.apt_rehearsal) tried, and updates apt's lists.
extends_documentation_fragment: gpufleet.stack.in_run
options:
  sources:
    description: NVIDIA's C(repository), whether C(nvidia) is needed, and C(distro), C(local) and C(mirror).
    type: dict
    required: true
  patience:
    description: How many seconds to wait for somebody else's apt.
    type: int
    default: 600
"""

EXAMPLES = r"""
- name: Add the package sources
  gpufleet.stack.apt_sources:
    sources: "{{ gpufleet_plan.cuda.apt.sources }}"
"""

RETURN = r"""
{}
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import apt_isolation
from ..module_utils.access import apt_access
from ..module_utils.apt_sources import update_lists, wanted_files, write_files
from ..module_utils.downloads import retried
from ..module_utils.dpkg_state import wait_for_apt
from ..module_utils.in_run import RUN_ARGUMENT, in_run


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **RUN_ARGUMENT,
            "sources": {"type": "dict", "required": True},
            "patience": {"type": "int", "default": 600},
        }
    )
    etc, sources, changed = Path("/etc/apt"), module.params["sources"], False

    def update() -> None:
        wait_for_apt(module.params["patience"])
        update_lists(etc, [])

    with in_run(module) as access:
        wait_for_apt(module.params["patience"])
        if sources.get("only"):
            apt_isolation.set_up(sources["only"], sources["local"])
            apt_isolation.enter()
        else:
            changed = write_files(etc, {**apt_access(access), **wanted_files(etc, sources)})
        retried(update)
    module.exit_json(changed=changed)


if __name__ == "__main__":
    main()
