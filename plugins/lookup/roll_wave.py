# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: roll_wave
short_description: The hosts of one wave of a roll
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the playbooks. The hosts have enlisted earlier in the same run.
  - The variables C(gpufleet_playbook) and C(gpufleet_wave) name the wave.
"""

EXAMPLES = r"""
- name: Take the canaries
  hosts: "{{ lookup('gpufleet.stack.roll_wave').hosts }}"
"""

RETURN = r"""
_raw:
  description: The C(hosts) as a pattern, and the size of a C(batch).
  type: list
  elements: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.roll_journal import Journal


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[dict[str, Any]]:
        names = variables or {}
        wave = Journal(str(names.get("gpufleet_playbook"))).wave(str(names.get("gpufleet_wave")))
        return [{"hosts": wave["hosts"] or ["!all"], "batch": wave["batch"]}]
